import csv
from dataclasses import astuple

import pytest

from voicebot.common.errors import InputError
from voicebot.experiments.dstc1 import Turn, iter_exchanges, read_calls
from voicebot.experiments.dstc1_synthetic import generate_calls

HEADER = "session_id turn_index system_text system_acts user_transcript top_asr top_slu"
CALLS = generate_calls()[:12]
ROWS = [
    (f"c{call_index:02}", turn_index, *astuple(turn))
    for call_index, call in enumerate(CALLS)
    for turn_index, turn in enumerate(call)
]


def write_turns(directory, rows, separator="\t"):
    with (directory / "turns.tsv").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows([HEADER.split(), *rows])
    return directory


@pytest.mark.parametrize("separator", "\t,;")
def test_read_calls_sorts_rows_by_call_and_turn(tmp_path, separator):
    assert read_calls(write_turns(tmp_path, ROWS[::-1], separator)) == CALLS


@pytest.mark.parametrize(
    ("rows", "message"), [([*ROWS, ROWS[0]], "already has a turn 0"), (ROWS[:3], "10 or more")]
)
def test_read_calls_rejects_duplicate_turns_and_too_few_calls(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_calls(write_turns(tmp_path, rows))


def test_read_calls_reports_source_for_missing_file(tmp_path):
    with pytest.raises(InputError, match="Corpus"):
        read_calls(tmp_path)


def test_iter_exchanges_derives_dialogic_events_from_acts():
    call = [
        Turn("", "request(to=None)", "", "", "null()"),
        Turn("", "sorry()&request(to=None)", "", "what", "repeat()"),
        Turn("", "expl-conf(to.desc=mill)", "", "dtmf_three", "negate()"),
        Turn("", "schedule()", "", "start over", "restart()"),
    ]
    actual = [
        (
            exchange.activity,
            exchange.status,
            exchange.text,
            exchange.reprompt,
            exchange.asked_to_repeat,
            exchange.button,
            exchange.start_over,
        )
        for exchange in iter_exchanges(call)
    ]
    assert actual == [
        ("question", "no_input", "", 0, 0, 0, 0),
        ("question", "success", "what", 1, 1, 0, 0),
        ("confirmation", "success", "no", 0, 0, 1, 0),
        ("statement", "success", "start over", 0, 0, 0, 1),
    ]
