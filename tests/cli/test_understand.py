import json

import pytest
from typer.testing import CliRunner

from voicebot.cli.app import app
from voicebot.common.errors import InputError


def run_understand(tmp_path, lines):
    arguments = ["understand", "--now", "2027-03-02T11:50", "--data-dir", str(tmp_path)]
    result = CliRunner().invoke(app, arguments, input=lines, catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_understand_prints_frame_for_each_line(tmp_path):
    first, second = run_understand(
        tmp_path,
        '\ufeff{"asked": "origin", "text": "uh from forbes and murray at five thirty"}\r\n\r\n'
        '{"text": "to Timbuktu in twenty minutes"}',
    )
    assert first["intents"] == ["inform"]
    assert first["origin"]["heard"] == "forbes and murray"
    assert first["origin"]["place"] == "Forbes Ave at Murray Ave"
    assert (first["destination"], first["route"]) == (None, None)
    time = {"now": False, "hour": 5, "minute": 30, "half": None, "arrive_by": False, "day": None}
    assert first["time"].items() >= time.items()
    assert second["destination"]["place"] is None
    assert second["time"].items() >= {"hour": 12, "minute": 10, "half": "pm"}.items()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"from oakland", "is not JSON"),
        (b'{"text": "caf\xe9"}', "is not JSON in UTF-8"),
        (b"[" * 5000, "is not JSON"),
        (b'{"text": 5}', 'has no "text"'),
        (b'{"text": "yes", "asked": ["colour"]}', "must be origin, destination"),
        (b"x" * 20_000, "is over 10,000 characters"),
    ],
    ids=range(6),
)
def test_understand_reports_number_of_invalid_line(tmp_path, line, message):
    with pytest.raises(InputError, match=f"Line 2.*{message}"):
        run_understand(tmp_path, b'{"text": "yes"}\n' + line)


def test_understand_ignores_case_and_line_endings(tmp_path):
    line = '{"asked": "destination", "text": "Oakland"}'
    variant = '{"Asked": "Destination ", "TEXT": "Oakland"}'
    expected, *others = run_understand(tmp_path, f"{line}\r{variant}\r\n\ufeff{line}".encode())
    assert expected["destination"]["place"] == "Oakland"
    assert others == [expected, expected]
