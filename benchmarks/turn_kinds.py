"""Accuracy of turn kinds, by kind. See docs/model-cards.md.

python -m benchmarks.turn_kinds sentences [FILE.jsonl] [--classifier] [--errors]
python -m benchmarks.turn_kinds letsgo LABELS.csv TRANSCRIPTS.csv.gz [--classifier] [--errors]

Each text is also typed after a trip, to count the turns that wrongly end the call or change a slot.
--feed, --now and --trip select that trip. The default is one on the demo timetable.
"""

import json
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Annotated, NamedTuple

import typer

from voicebot.cli.process import run_command
from voicebot.common.errors import InputError
from voicebot.common.settings import load_settings
from voicebot.common.table_output import Cell, Table
from voicebot.common.tables import read_table
from voicebot.common.text_files import read_text
from voicebot.dialog.agent import make_text_utterance
from voicebot.domains.bus.domain import BusAgent
from voicebot.domains.bus.turn_classifier import TurnClassifier, TurnKind
from voicebot.runtime.bot import load_bot
from voicebot.training.turn_classifier.corpora import parse_kind, read_letsgo_transcripts
from voicebot.training.turn_classifier.scoring import compute_calibration_error

QUESTIONS_PATH = Path(__file__).with_name("turn_questions.jsonl")

UseClassifier = Annotated[
    bool, typer.Option("--classifier", help="Score the classifier alone, not the parser.")
]
ShowErrors = Annotated[bool, typer.Option("--errors", help="Print each misclassified text.")]
DEFAULT_NOW = "2027-03-02T09:00"
DEFAULT_TRIP = "from Oakland to the airport now"
# These may end the call, and these may clear a slot, without giving a value.
_CLOSING_KINDS = {TurnKind.CLOSING, TurnKind.YES_NO}
_CLEARING_KINDS = {TurnKind.COMMAND, TurnKind.CORRECTION}

app = typer.Typer(pretty_exceptions_enable=False)


class Case(NamedTuple):
    text: str
    kind: TurnKind
    alternative_kind: TurnKind | None = None  # also correct in the lenient score
    has_value: bool = False  # it names a place, a route or a time


class Options(NamedTuple):
    use_classifier: bool
    show_errors: bool
    feed: Path | None
    now: str
    trip: str


def read_sentence_cases(path: Path) -> list[Case]:
    cases = []
    for line_number, line in enumerate(read_text(path).splitlines(), 1):
        try:
            if line.strip():
                row = json.loads(line)
                alternative_kind = TurnKind(row["also"]) if row.get("also") else None
                cases.append(Case(str(row["text"]), TurnKind(row["kind"]), alternative_kind))
        except (AttributeError, KeyError, ValueError) as error:
            raise InputError(
                f'{path}, line {line_number}: expected {{"text": ..., "kind": ...}}, '
                f"with a kind from {', '.join(TurnKind)}."
            ) from error
    return cases


def read_letsgo_cases(labels_path: Path, transcripts_path: Path) -> list[Case]:
    transcripts = read_letsgo_transcripts(transcripts_path)
    cases = []
    for row in read_table(labels_path, ["id", "kind"], ["also", "has_value"]):
        if row["id"] not in transcripts:
            raise row.make_error(f'{transcripts_path} has no id "{row["id"]}".')
        alternative_kind = parse_kind(row, "also") if row["also"] else None
        text, kind = transcripts[row["id"]], parse_kind(row, "kind")
        cases.append(Case(text, kind, alternative_kind, row["has_value"] == "1"))
    return cases


def list_harmful_cases(cases: Sequence[Case], agent: BusAgent, options: Options) -> list[Case]:
    """Return the cases that end the call or change the trip's slots although their kind may not."""
    now, call = datetime.fromisoformat(options.now), agent.start_call()[0]
    call, trip = agent.process_turn(call, make_text_utterance(options.trip, call), now)
    if trip.itinerary is None:
        raise InputError(f"--trip {options.trip!r} gives no trip: {trip.reply}")
    harmful_cases = []
    for case in cases:
        next_call, _ = agent.process_turn(call, make_text_utterance(case.text, call), now)
        kinds = {case.kind, case.alternative_kind or case.kind}
        may_change = kinds & _CLEARING_KINDS or (
            case.has_value and any(kind.answer_kind is None for kind in kinds)
        )
        # A question that still lacks a stop has slots of its own, and the trip's are suspended.
        is_changed = next_call.dialog.resume().slots.to_json() != trip.slots.to_json()
        if (next_call.has_ended and not kinds & _CLOSING_KINDS) or (is_changed and not may_change):
            harmful_cases.append(case)
    return harmful_cases


def build_score_rows(cases: Sequence[Case], kinds: Sequence[TurnKind]) -> list[dict[str, Cell]]:
    """Return a row for each expected kind, then the total. `kinds` has a prediction per case."""
    pairs = list(zip(cases, kinds, strict=True))
    groups = {kind.value: [pair for pair in pairs if pair[0].kind is kind] for kind in TurnKind}
    return [
        {
            "kind": name,
            "count": len(group),
            "strict": mean(float(kind is case.kind) for case, kind in group),
            "lenient": mean(
                float(kind in (case.kind, case.alternative_kind)) for case, kind in group
            ),
        }
        for name, group in {**groups, "all": pairs}.items()
        if group
    ]


def print_scores(cases: Sequence[Case], options: Options) -> None:
    if not cases:
        raise InputError("The file has no labelled texts. Add at least one.")
    with TemporaryDirectory() as directory:
        overrides = {"timetable.feed": options.feed or "", "data_dir": directory}
        agent = load_bot(load_settings(overrides=overrides)).agent
    if options.use_classifier:
        classifier = TurnClassifier.load()
        predictions = [next(iter(classifier.classify_text(case.text).items())) for case in cases]
        kinds, confidences = zip(*predictions, strict=True)
        outcomes = [kind is case.kind for case, kind in zip(cases, kinds, strict=True)]
        title = (
            f"Classifier, calibration error {compute_calibration_error(confidences, outcomes):.3f}"
        )
    else:
        parse = agent.domain.nlu_parser.parse_utterance
        kinds, title = tuple(parse(case.text, None).kind for case in cases), "Parser"
    for case, kind in zip(cases, kinds, strict=True):
        if options.show_errors and kind is not case.kind:
            print(json.dumps({"text": case.text, "expected": case.kind, "predicted": kind}))
    Table("turn_kinds", title, build_score_rows(cases, kinds)).print_rows()
    harmful_cases = list_harmful_cases(cases, agent, options)
    for case in harmful_cases if options.show_errors else ():
        print(json.dumps({"text": case.text, "expected": case.kind, "harmful": True}))
    print(f"Wrongly end the call or change a slot: {len(harmful_cases)} of {len(cases)}")


@app.command("sentences")
def score_sentences(
    path: Annotated[Path, typer.Argument()] = QUESTIONS_PATH,
    use_classifier: UseClassifier = False,
    show_errors: ShowErrors = False,
    feed: Path | None = None,
    now: str = DEFAULT_NOW,
    trip: str = DEFAULT_TRIP,
) -> None:
    """Score JSON Lines with the keys text, kind and, optionally, also."""
    print_scores(read_sentence_cases(path), Options(use_classifier, show_errors, feed, now, trip))


@app.command("letsgo")
def score_letsgo(
    labels: Path,
    transcripts: Path,
    use_classifier: UseClassifier = False,
    show_errors: ShowErrors = False,
    feed: Path | None = None,
    now: str = DEFAULT_NOW,
    trip: str = DEFAULT_TRIP,
) -> None:
    """Score a CSV file with the columns id, kind and, optionally, also and has_value."""
    print_scores(
        read_letsgo_cases(labels, transcripts),
        Options(use_classifier, show_errors, feed, now, trip),
    )


if __name__ == "__main__":
    raise SystemExit(run_command(lambda: app(standalone_mode=False)))
