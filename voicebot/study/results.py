"""A study's results as tidy tables, with one row per call and one row per turn."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import TypeVar

from voicebot.audio.samples import SAMPLE_RATE_HZ
from voicebot.common.private_files import Json
from voicebot.recording.reader import RecordedCall
from voicebot.study.condition_versions import (
    ConditionVersion,
    check_single_version,
    group_by_version,
    list_differences,
)
from voicebot.study.consensus import compute_consensus, count_word_errors, read_all_ratings
from voicebot.study.directory import Study
from voicebot.study.labels import Rating, Ratings
from voicebot.study.question_versions import QuestionVersion, check_questions, group_answers

T = TypeVar("T")
EXCHANGE_FLAGS = ("reprompt", "button", "asked_to_repeat", "start_over")


@dataclass(frozen=True)
class CallRows:
    call: RecordedCall
    row: Json
    turns: list[Json]  # including the greeting


@dataclass(frozen=True)
class StudyResults:
    calls: list[CallRows]
    ratings_by_rater: dict[str, Ratings]
    conditions: list[str]  # a condition with several versions has one label for each
    questions: dict[str, QuestionVersion]  # keyed by version label
    differences: dict[str, list[str]]  # by label: the keys that differ from the first version

    @classmethod
    def from_study(cls, study: Study, split_versions: bool = False) -> "StudyResults":
        """Build the result tables of `study`.

        Raise InputError for a changed condition or question, unless `split_versions` is set.
        """
        calls = study.list_calls()
        versions = group_by_version(study, calls)
        answers = group_answers(study.protocol, calls)
        if not split_versions:
            check_single_version(versions)
            check_questions(study.protocol, answers)
        unused = {condition.name: [ConditionVersion({})] for condition in study.protocol.conditions}
        conditions, questions = _label_versions(unused | versions), _label_versions(answers)
        condition_labels = {
            call: label for label, version in conditions.items() for call in version.calls
        }
        differences = {
            condition_labels[version.calls[0]]: list_differences(first.identity, version.identity)
            for first, *others in versions.values()
            for version in others
        }
        ratings_by_rater = read_all_ratings(study, calls)
        consensus = compute_consensus(ratings_by_rater)
        results = []
        for call in calls:
            turns = list(_build_turn_rows(call, condition_labels[call], consensus))
            row = _build_call_row(call, condition_labels[call], turns, questions)
            results.append(CallRows(call, row, turns))
        return cls(results, ratings_by_rater, list(conditions), questions, differences)


def _label_versions(versions: Mapping[str, Sequence[T]]) -> dict[str, T]:
    """Return the versions keyed by NAME, or by "NAME.vN" where a name has several.

    Protocol names contain no period, so the labels cannot collide with them.
    """
    return {
        f"{name}.v{number}" if len(group) > 1 else name: version
        for name, group in versions.items()
        for number, version in enumerate(group, 1)
    }


def _build_call_row(
    call: RecordedCall, condition: str, turns: list[Json], questions: Mapping[str, QuestionVersion]
) -> Json:
    study_header, answers = call.study, call.answers or {}
    user_turns = [turn for turn in turns if turn["status"]]
    latencies_ms = [turn["latency_ms"] for turn in user_turns if turn["speech_start_s"] is not None]
    transcribed_turns = [turn for turn in user_turns if turn["words"] is not None]
    return {
        "call": study_header["call"],
        "participant": study_header["participant"],
        "simulated": study_header["simulated"],
        "condition": condition,
        "step": study_header["step"],
        "date": call.header["date"],
        **{f"task_{key}": value for key, value in study_header["task"].items()},
        "completed": bool(answers),
        "objective_success": call.objective_success,
        "subjective_success": answers.get("found"),
        "satisfaction": answers.get("satisfaction"),
        "iq": user_turns[-1]["iq"] if user_turns else None,
        "rated_iq": user_turns[-1]["rated_iq"] if user_turns else None,
        "turns": len(user_turns),
        "interruptions": sum(turn["barge_in"] for turn in user_turns),
        "delay_ms": median(latencies_ms) if latencies_ms else None,
        "word_errors": sum(turn["word_errors"] for turn in transcribed_turns),
        "words": sum(turn["words"] for turn in transcribed_turns),
        **{
            f"answer_{label}": questions[label].answers.get(study_header["call"])
            for label in sorted(questions)
        },
        "folder": f"participants/{study_header['participant']}/{call.directory.name}",
    }


def _build_turn_rows(call: RecordedCall, condition: str, consensus: Ratings) -> Iterator[Json]:
    identifiers = {key: call.study[key] for key in ("call", "participant")} | {
        "condition": condition
    }
    for turn, details in zip(call.turns, call.details, strict=True):
        user, sentiment = turn["user"] or {}, turn["sentiment"] or {}
        speech = details["speech"]
        rating = consensus.get((identifiers["call"], turn["turn"]), Rating())
        error_count = word_count = None
        if speech and rating.transcript is not None:
            error_count, word_count = count_word_errors(rating.transcript, user["text"])
        yield {
            **identifiers,
            "turn": turn["turn"],
            **{key: user.get(key) for key in ("text", "status", "confidence", "barge_in")},
            **{key: details.get(key) for key in ("activity", *EXCHANGE_FLAGS)},
            **turn["slots"],
            "sentiment": sentiment.get("label"),
            **{key: sentiment.get(key) for key in ("negative", "neutral", "positive")},
            **{key: turn[key] for key in ("iq", "action", "reply", "latency_ms")},
            "by_operator": details["by_operator"],
            "speech_start_s": speech[0] / SAMPLE_RATE_HZ if speech else None,
            "speech_end_s": speech[1] / SAMPLE_RATE_HZ if speech else None,
            "reply_start_s": details["reply"] / SAMPLE_RATE_HZ,
            "rated_sentiment": rating.sentiment,
            "rated_iq": rating.iq,
            "transcript": rating.transcript,
            "word_errors": error_count,
            "words": word_count,
        }
