"""Tests of scripts/run in a copy of the checkout, with stub installers that log their calls."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the scripts need bash")

_PYTHON = """
case "$*" in
*"-m venv"*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" && cp "$TOOLS/bot" "$4/bin/voicebot" ;;
*importlib.metadata*) echo "${TORCH:-}" ;;
*"pip install"*) echo "pip ${*:5}" >>"$LOG"; echo progress; cat; [[ $* != *"${FAILS:-?}" ]] ;;
esac
"""
_TOOLS = {
    "python3.11": _PYTHON,
    "bot": 'echo "$PWD: $*: $(cat)"',
    "uname": '[[ $1 == -m ]] && echo arm64 || echo "${SYSTEM:-Linux}"',
    "id": 'echo "${USER_ID:-0}"',
    "dpkg-query": "[[ $3 == espeak-ng ]] || echo installed",
    "apt-get": 'echo "apt-get $*" >>"$LOG"; echo progress; cat',
    "apt-cache": "",
    "sudo": 'echo sudo >>"$LOG"; "$@"',
    "xcode-select": "",
    "brew": '[[ $1 == --prefix ]] && echo /nowhere || echo "brew $*" >>"$LOG"',
}


@pytest.fixture
def checkout(tmp_path):
    directory = tmp_path / "my clone"
    shutil.copytree(ROOT / "scripts", directory / "scripts")
    shutil.copy(ROOT / "pyproject.toml", directory)
    (directory / "scripts/requirements.lock").write_text("numpy==2.4.6\ntorch==2.13.0\n")
    return directory


@pytest.fixture
def run_script(tmp_path, checkout):
    tools, log = tmp_path / "tools", tmp_path / "log"
    tools.mkdir()
    for name, body in _TOOLS.items():
        (tools / name).write_text(f"#!/bin/bash\n{body}\n")
        (tools / name).chmod(0o755)

    def invoke_script(*arguments, **variables):
        log.write_text("")
        variables |= {"PATH": f"{tools}:/usr/bin:/bin", "TOOLS": tools, "LOG": log}
        result = subprocess.run(
            [checkout / "scripts/run", *arguments],
            cwd=tmp_path,
            env=variables,
            input="typed",
            capture_output=True,
            text=True,
            timeout=30,
        )
        result.installed = log.read_text()
        return result

    return invoke_script


def test_setup_preserves_stdin_stdout_and_working_directory(run_script, tmp_path):
    result = run_script("plan", "East Liberty")
    assert result.stdout == f"{tmp_path}: plan East Liberty: typed\n"
    assert result.stderr.startswith("voicebot set-up: Installing with apt-get: espeak-ng\n")
    assert "sudo" not in result.installed
    assert "--index-url" not in result.installed


def test_setup_reruns_only_for_changed_dependencies_or_new_extra(run_script, checkout):
    run_script()
    second_result = run_script()
    assert (second_result.returncode, second_result.stderr, second_result.installed) == (0, "", "")
    assert "-e .[piper]" in run_script("--tts", "piper").installed
    assert run_script("--tts=piper").installed == ""
    for name in ("pyproject.toml", "scripts/requirements.lock"):
        with (checkout / name).open("a") as file:
            file.write("# changed\n")
        assert "-c scripts/requirements.lock -e .\n" in run_script().installed


def test_setup_recreates_environment_after_interrupted_install(run_script, checkout):
    failed = run_script(FAILS="-e .")
    assert (failed.returncode, failed.stdout) == (1, "")
    (partial_package := checkout / ".venv/half a package").touch()
    with subprocess.Popen(["true"]) as killed:
        (checkout / ".venv/.lock").symlink_to(str(killed.pid))
    assert run_script().returncode == 0
    assert not partial_package.exists()


def test_setup_keeps_environment_after_failed_update(run_script, checkout):
    run_script()
    (package := checkout / ".venv/a package").touch()
    assert run_script("--tts", "piper", FAILS="[piper]").returncode == 1
    assert run_script("--tts", "piper").returncode == 0
    assert package.exists()


def test_setup_falls_back_to_pytorch_index(run_script):
    installed = run_script(FAILS="--no-deps torch==2.13.0+cpu", USER_ID="1000").installed
    assert "--index-url https://download.pytorch.org/whl/cpu torch==2.13.0+cpu" in installed
    assert installed.startswith("sudo\napt-get update")


def test_setup_uses_homebrew_and_default_torch_on_macos(run_script):
    brew, pip = run_script(SYSTEM="Darwin").installed.splitlines()
    assert (brew, pip) == (
        "brew install portaudio espeak-ng",
        "pip -c scripts/requirements.lock -e .",
    )


@pytest.mark.parametrize(
    ("installed_version", "is_kept"), [("2.13.0+cu130", True), ("2.12.0+cpu", False)]
)
def test_setup_keeps_any_build_of_locked_torch_version(run_script, installed_version, is_kept):
    assert ("torch==2.13.0+cpu" not in run_script(TORCH=installed_version).installed) == is_kept
