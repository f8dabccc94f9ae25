"""Reader for the Let's Go transcripts of the first Dialog State Tracking Challenge (DSTC1)."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from voicebot.asr.recognition import Status
from voicebot.common.errors import InputError
from voicebot.common.tables import read_table
from voicebot.estimators.exchange import Activity, Exchange

SOURCE_HINT = (
    "The DSTC1 calls are in Corpus.xlsx of github.com/wencanluo/NLPFall2013; "
    "docs/experiments.md says how to lay them out for --dstc1."
)
NO_BARGE_IN_NOTE = "The calls have no barge-in marks, so the two interruption features are absent."
MIN_CALLS = 10

_COLUMNS = ("system_text", "system_acts", "user_transcript", "top_asr", "top_slu")
_ACT_PATTERN = re.compile(r"([\w.-]+)\(([\w.]*)")
_DTMF_TEXTS = {"dtmf_one": "yes", "dtmf_three": "no"}


@dataclass(frozen=True)
class Turn:
    """A prompt and the caller's answer. Acts are written act(slot=value;...), joined by &."""

    prompt: str
    prompt_acts: str
    transcript: str
    asr_text: str
    slu_acts: str


Call = Sequence[Turn]


def resolve_table_path(path: Path) -> Path:
    return path / "turns.tsv" if path.is_dir() else path


def read_calls(path: Path) -> list[Call]:
    if not resolve_table_path(path).is_file():
        raise InputError(f"There is no file {resolve_table_path(path)}. {SOURCE_HINT}")
    calls: dict[str, dict[int, Turn]] = defaultdict(dict)
    for row in read_table(resolve_table_path(path), ("session_id", "turn_index", *_COLUMNS)):
        call, index = calls[row["session_id"]], row.parse_integer("turn_index", 0)
        if not row["session_id"]:
            raise row.make_error("session_id is empty. Set it in every row.")
        if index in call:
            raise row.make_error(f"this call already has a turn {index}. Remove one.")
        call[index] = Turn(*(" ".join(row[column].split()) for column in _COLUMNS))
    if len(calls) < MIN_CALLS:
        raise InputError(
            f"{path} has {len(calls)} calls. The experiments need {MIN_CALLS} or more."
        )
    return [[call[index] for index in sorted(call)] for _, call in sorted(calls.items())]


def parse_acts(text: str) -> list[tuple[str, str]]:
    """Return the name and first slot of each act in `text`, with "" for no slot."""
    return _ACT_PATTERN.findall(text)


def extract_question_acts(turn: Turn) -> set[tuple[str, str]]:
    return {act for act in parse_acts(turn.prompt_acts) if act[0] in ("request", "expl-conf")}


def iter_exchanges(call: Call) -> Iterator[Exchange]:
    """Yield an exchange per turn. The corpus has no confidence scores or barge-in labels."""
    previous_questions: set[tuple[str, str]] = set()
    for turn in call:
        questions = extract_question_acts(turn)
        user_acts = {name for name, _ in parse_acts(turn.slu_acts)}
        activity = Activity.QUESTION if questions else Activity.STATEMENT
        if any(name == "expl-conf" for name, _ in questions):
            activity = Activity.CONFIRMATION
        status = Status.NO_MATCH if turn.asr_text else Status.NO_INPUT
        if user_acts - {"null"}:
            status = Status.SUCCESS
        yield Exchange(
            activity,
            reprompt=bool(questions) and questions == previous_questions,
            status=status,
            confidence=float(status is Status.SUCCESS),
            text=_DTMF_TEXTS.get(turn.asr_text, turn.asr_text),
            button="dtmf" in turn.asr_text,
            asked_to_repeat="repeat" in user_acts,
            start_over="restart" in user_acts,
        )
        previous_questions = questions or previous_questions
