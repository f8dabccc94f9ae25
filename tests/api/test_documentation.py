"""The examples of docs/python.md, and the names that the package exports."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import voicebot

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text("utf-8")
EXAMPLES = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def isolate_directories(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_data_path", lambda name: tmp_path / name)


def test_example_pattern_matches_every_code_block():
    assert 2 * len(EXAMPLES) == PAGE.count("```") > 0


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
@pytest.mark.slow
def test_documented_example_runs_without_error(example):
    exec(compile(example, "docs/python.md", "exec"), {"__name__": "__main__"})


@pytest.mark.slow
def test_workers_start_from_stdin_program_without_main_guard(tmp_path):
    program = """
import voicebot as v
print("once")
bot = v.Voicebot(policy="rules", recognizer=lambda _: "Homewood", settings={"data_dir": "data"})
print(bot.send_audio(v.example_call("airport") / "2.wav")[0].slots.origin.value.name)
"""
    (temporary_directory := tmp_path / "tmp").mkdir()
    result = subprocess.run(
        [sys.executable, "-"],
        input=program,
        env=os.environ | {"TMPDIR": str(temporary_directory)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert (result.stdout, result.stderr) == ("once\nHomewood\n", "")
    assert not list(temporary_directory.glob("voicebot*"))


def test_package_import_loads_no_submodules():
    program = "import sys, voicebot; print([m for m in sys.modules if 'voicebot.' in m])"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_type_checking_imports_match_runtime_exports():
    nodes = ast.walk(ast.parse(Path(voicebot.__file__).read_text("utf-8")))
    typed_names = {node.asname for node in nodes if isinstance(node, ast.alias) and node.asname}
    assert typed_names == {name for name in dir(voicebot) if getattr(voicebot, name)}
    assert all(name in PAGE for name in typed_names - {"Policy"})
    with pytest.raises(AttributeError, match="Voicebox"):
        _ = voicebot.Voicebox
