"""A participant's session: consent, calls and questionnaires, saved after each step."""

import gc
import queue
from contextlib import ExitStack, closing

from rich.text import Text
from textual.app import App

from voicebot.common.errors import InputError, VoicebotError
from voicebot.session.events import Event
from voicebot.session.runner import SessionRunner
from voicebot.study.participant import (
    SATISFACTION_CHOICES,
    SATISFACTION_QUESTION,
    SUCCESS_QUESTION,
    Participant,
)
from voicebot.study.question_versions import get_stored_questions
from voicebot.study.runner import StudyRunner, TrialContext
from voicebot.study.wizard import WizardBridge
from voicebot.transports.local import LocalAudioTransport
from voicebot.tui.app import configure_runtime_for_audio
from voicebot.tui.study.base import format_card, format_paragraphs
from voicebot.tui.study.call import TaskCallApp
from voicebot.tui.study.forms import ChoiceApp, TextApp
from voicebot.tui.study.sound_check import RETRY_CHOICE_INDEX, SOUND_CHECK_PROMPT, SoundCheckApp
from voicebot.tui.themed_app import ResultT

_INSTRUCTION = "Find a bus for this trip. Use your own words, and say goodbye when you are done."
_MAX_LISTED_PARTICIPANTS = 8


class UserQuitError(Exception):
    pass


def run_participant_session(runner: StudyRunner, resumed: Participant | None) -> str:
    """Run the trials of `resumed` or of a new participant, and return a status message."""
    if resumed and (resumed.is_finished or resumed.is_simulated):
        raise InputError(f"{resumed.id} has finished or is simulated. Omit --participant.")
    runner.study.check_participant_type(is_simulated=False)
    try:
        selected = resumed or _select_resumed_participant(runner) or _enrol_new_participant(runner)
    except UserQuitError:
        selected = None
    if selected is None:
        return "No participant enrolled, and nothing was stored."
    with runner.study.lock_participant(selected) as participant:
        try:
            _run_trials(runner, participant)
        except UserQuitError:
            if not participant.is_finished:
                return f"{participant.id} was interrupted. Run the same command to resume."
    return f"{participant.id} has finished."


def _select_resumed_participant(runner: StudyRunner) -> Participant | None:
    if not (resumable := runner.study.list_resumable_participants()[-_MAX_LISTED_PARTICIPANTS:]):
        return None
    choices = [*(f"Go on as {participant.id}" for participant in resumable), "I am new"]
    prompt = Text("Were you interrupted? Then choose your number.", "bold")
    return [*resumable, None][_run_app(ChoiceApp(runner.study.protocol.title, prompt, choices))]


def _enrol_new_participant(runner: StudyRunner) -> Participant | None:
    protocol = runner.study.protocol
    choices = ["I agree to take part", "I do not agree"]
    has_consented = (
        _run_app(ChoiceApp(protocol.title, format_paragraphs(protocol.consent), choices)) == 0
    )
    return runner.study.enrol_participant() if has_consented else None


def _run_trials(runner: StudyRunner, participant: Participant) -> None:
    has_checked_sound = False
    while not participant.is_finished:
        if participant.unrated_call:
            _ask_questions(runner, participant)
        elif trial := participant.next_trial:
            print("One moment, please.", flush=True)
            runner.train_policies()
            context = runner.prepare_trial(participant, trial)
            title = f"{participant.id} · call {trial.number} of {participant.trial_count}"
            while not has_checked_sound:
                sound_check = SoundCheckApp(
                    title,
                    context.bot.settings,
                    context.models.synthesizer.synthesize(SOUND_CHECK_PROMPT),
                )
                has_checked_sound = _run_app(sound_check) != RETRY_CHOICE_INDEX
            prompt = Text.assemble(
                (f"{_INSTRUCTION}\n\n", "bold"), format_card(context.card.display_fields)
            )
            _run_app(ChoiceApp(title, prompt, ["Begin the call"]))
            _run_call(context, title)
    closing_text = (
        f"That was all. Thank you!\n\nYour number is {participant.id}. Keep it, in case you "
    )
    closing_text += "want your data deleted."
    try:
        _run_app(ChoiceApp(runner.study.protocol.title, Text(closing_text), ["Close"]))
    finally:
        runner.train_policies()


def _run_call(context: TrialContext, title: str) -> None:
    event_queue: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    # A recording failure ends the call immediately, since its data would be lost.
    recording = context.record_call(lambda warning: event_queue.put(None))
    with recording as recorder, ExitStack() as stack:
        settings, options = context.bot.settings, context.build_session_options(recorder)
        transport = stack.enter_context(closing(LocalAudioTransport(settings.audio)))
        session = SessionRunner(settings, context.models, context.clock, transport, options)
        session.add_listener(event_queue.put)
        app = TaskCallApp(event_queue, session.send_control, title, context.card.display_fields)
        if context.condition.wizard:
            session.add_listener(
                stack.enter_context(closing(WizardBridge(context, session.send_control)))
            )
        stack.callback(session.stop)
        configure_runtime_for_audio()
        stack.callback(gc.unfreeze)  # Otherwise each call's garbage would never be collected.
        session.start(on_end=lambda: event_queue.put(None))
        app.run()
    if session.failure:
        raise session.failure
    if not app.has_ended:
        raise UserQuitError
    context.participant.mark_call_ended(recorder.directories[0])


def _ask_questions(runner: StudyRunner, participant: Participant) -> None:
    title = f"{participant.id} · about that call"

    def ask_choice(question: str, choices: list[str]) -> int:
        return _run_app(ChoiceApp(title, _format_question(question), choices))

    assert participant.unrated_call
    stored_questions = get_stored_questions(participant.unrated_call)
    questions = runner.study.protocol.questions if stored_questions is None else stored_questions
    subjective_success = ask_choice(SUCCESS_QUESTION, ["Yes", "No"]) == 0
    satisfaction = ask_choice(SATISFACTION_QUESTION, list(SATISFACTION_CHOICES)) + 1
    custom_answers = {}
    for question in questions:
        if question.choices:
            custom_answers[question.name] = question.choices[
                ask_choice(question.text, question.choices)
            ]
        else:
            custom_answers[question.name] = _run_app(
                TextApp(title, _format_question(question.text))
            )
    participant.save_answers(subjective_success, satisfaction, custom_answers)


def _format_question(text: str) -> Text:
    return Text.assemble(format_paragraphs(text), style="bold")


def _run_app(app: App[ResultT]) -> ResultT:
    answer = app.run()
    if app.return_code:
        raise VoicebotError(
            f"The TUI exited with return code {app.return_code}. Completed steps are saved."
        )
    if answer is None:
        raise UserQuitError
    return answer
