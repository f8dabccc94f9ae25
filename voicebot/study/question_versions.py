"""Detection of questions that were edited or removed after participants had answered them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from voicebot.common.errors import InputError
from voicebot.recording.reader import RecordedCall
from voicebot.study.protocol import Protocol, Question


@dataclass(frozen=True)
class QuestionVersion:
    question: Question | None  # None if neither the calls nor the protocol have its definition
    answers: dict[str, str]  # by call id


def get_stored_questions(call: RecordedCall) -> list[Question] | None:
    """Return the questions that follow this call, or None for a call of release 0.2.0."""
    stored = call.study.get("questions")
    return None if stored is None else [Question.model_validate(entry) for entry in stored]


def group_answers(
    protocol: Protocol, calls: Sequence[RecordedCall]
) -> dict[str, list[QuestionVersion]]:
    """Return the answered versions by question name, or one empty version if unanswered."""
    current = {question.name: question for question in protocol.questions}
    answered = [(call, call.answers["questions"]) for call in calls if call.answers]
    names = dict.fromkeys([*current, *(name for _, answers in answered for name in answers)])
    return {
        name: _group_question_answers(
            name,
            current.get(name),
            [(call, answers[name]) for call, answers in answered if name in answers],
        )
        for name in names
    }


def check_questions(protocol: Protocol, questions: Mapping[str, Sequence[QuestionVersion]]) -> None:
    """Raise InputError if any answer belongs to a question that `protocol` no longer has."""
    current = {question.name: question for question in protocol.questions}
    for name, versions in questions.items():
        for version in versions:
            if change := _describe_change(version.question, current.get(name)):
                source = " (that call's call.json has the original)" if version.question else ""
                remedy = f"Undo the edit{source}, or pass" if len(versions) == 1 else "Pass"
                raise InputError(
                    f'Question "{name}" {change} after call {next(iter(version.answers))} '
                    f"answered it.\n{remedy} --split-versions "
                    "to keep the answers to each version separately."
                )


def _group_question_answers(
    name: str, current: Question | None, answers: Sequence[tuple[RecordedCall, str]]
) -> list[QuestionVersion]:
    # Without a stored definition, only an answer outside the current choices reveals an edit.
    legacy_answers = {answer for call, answer in answers if "questions" not in call.study}
    is_edited = current and current.choices and not legacy_answers <= set(current.choices)
    legacy_question = None if is_edited else current
    versions: list[QuestionVersion] = []
    for call, answer in answers:
        stored = get_stored_questions(call) or ()
        question = next((entry for entry in stored if entry.name == name), legacy_question)
        version = next((known for known in versions if known.question == question), None)
        if version is None:
            versions.append(version := QuestionVersion(question, {}))
        version.answers[call.study["call"]] = answer
    return versions or [QuestionVersion(current, {})]


def _describe_change(answered: Question | None, current: Question | None) -> str | None:
    if current is None:
        return "was removed or renamed"
    if answered is None or answered.choices != current.choices:
        return "had its choices changed"
    return "had its text changed" if answered.text != current.text else None
