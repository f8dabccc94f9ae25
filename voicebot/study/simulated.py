"""Simulated participants with synthesized speech, for piloting a protocol."""

import queue
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import cache
from random import Random

from voicebot.audio.samples import Samples
from voicebot.dialog.formatting import format_date_time
from voicebot.domains.bus.actions import Slot
from voicebot.domains.bus.turn import BusTurn
from voicebot.estimators.sentiment import Label
from voicebot.evaluation.spoken_calls import build_tts_text
from voicebot.recording.reader import RecordedCall
from voicebot.session.call_session import SessionOptions
from voicebot.session.events import ControlInput, Event, TurnProposed
from voicebot.simulation.frustration import ANNOYANCE_THRESHOLD
from voicebot.simulation.goals import Goal, TimeKind
from voicebot.simulation.profiles import HELD_OUT_PROFILES
from voicebot.simulation.rating import AnnotatedExchange, compute_iq_ratings
from voicebot.simulation.user import SimulatedUser
from voicebot.simulation.voices import HELD_OUT_VOICES, CallerVoice
from voicebot.study.cards import TaskCard
from voicebot.study.directory import LockHeldError, Study
from voicebot.study.labels import Rating, get_rater_path, read_ratings, write_ratings
from voicebot.study.participant import SATISFACTION_CHOICES, Participant
from voicebot.study.runner import StudyRunner, TrialContext
from voicebot.study.wizard import WizardBridge
from voicebot.transit.places.spoken_names import format_spoken_name
from voicebot.transports.offline_runner import OfflineSessionRunner

SIMULATED_RATER = "rule-labelled"
_FAILURE_PENALTY = 2  # satisfaction points; each unit of annoyance subtracts one more


def simulate_study(runner: StudyRunner, participant_count: int) -> Iterator[RecordedCall]:
    """Resume interrupted participants, enrol more up to `participant_count`, and yield calls."""
    study = runner.study
    study.check_participant_type(is_simulated=True)
    load_voice = cache(CallerVoice)
    while candidate := _get_next_participant(study, participant_count):
        with ExitStack() as stack:
            try:
                participant = stack.enter_context(study.lock_participant(candidate))
            except LockHeldError:  # Another process acquired the lock first.
                continue
            if participant.unrated_call:  # The simulated user's state was lost with its process.
                participant.revert_last_call()
            while trial := participant.next_trial:
                runner.train_policies()
                context = runner.prepare_trial(participant, trial)
                name = HELD_OUT_VOICES[participant.counterbalance_index % len(HELD_OUT_VOICES)]
                voice = load_voice(name, context.bot.settings.data_dir / "caller-speech")
                yield _simulate_trial(context, voice)
    runner.train_policies()


def _get_next_participant(study: Study, max_count: int) -> Participant | None:
    if resumable := study.list_resumable_participants():
        return resumable[0]
    return study.enrol_participant(is_simulated=True, max_count=max_count)


class _SimulatedTrialRunner(OfflineSessionRunner):
    """An offline runner that pauses virtual time while the operator selects an action."""

    def __init__(self, context: TrialContext, options: SessionOptions) -> None:
        super().__init__(
            context.bot.settings, context.models, context.clock, self._handle_event, options
        )
        self._choices: queue.SimpleQueue[ControlInput] = queue.SimpleQueue()
        self._is_waiting = False
        self.wizard_bridge = WizardBridge(context, self._choices.put)

    def simulate_input_frame(self, speech_frame: Samples, output_frame: Samples) -> Samples:
        if self._is_waiting:
            self._is_waiting = False
            self.call_session.handle_control(self._choices.get())
        return speech_frame

    def _handle_event(self, event: Event) -> None:
        self._is_waiting |= isinstance(event, TurnProposed)
        self.wizard_bridge(event)


def _simulate_trial(context: TrialContext, voice: CallerVoice) -> RecordedCall:
    participant = context.participant
    rng = Random(f"{context.study.protocol.seed}/{context.call_id}")
    profile = HELD_OUT_PROFILES[participant.counterbalance_index % len(HELD_OUT_PROFILES)]
    user = SimulatedUser(_build_goal(context.card), profile, rng)
    # Every second participant starts annoyed, so that the labels include negative sentiment.
    user.annoyance = 2.5 * ANNOYANCE_THRESHOLD * (participant.counterbalance_index % 2)
    labelled_turns: list[tuple[BusTurn, str, bool]] = []
    repetition_counts: Counter[str] = Counter()
    with context.record_call(lambda event: None) as recorder, ExitStack() as stack:
        session_runner = _SimulatedTrialRunner(context, context.build_session_options(recorder))
        stack.enter_context(closing(session_runner.wizard_bridge))
        session_runner.call_session.start_call()
        while (
            not recorder.error_message
            and (utterance := user.generate_response(session_runner.turns[-1])) is not None
        ):
            tts_text = build_tts_text(utterance, context.bot)
            turns = []
            if tts_text:
                samples = voice.synthesize_normalized_speech(tts_text, repetition_counts[tts_text])
                turns = session_runner.send_utterance([samples])
            repetition_counts[tts_text] += 1
            # An utterance that produced no turn or several turns gets no transcript.
            transcript = (
                (tts_text if utterance.dtmf_key else utterance.text) if len(turns) == 1 else ""
            )
            labelled_turns += [
                (turn, transcript, user.is_annoyed)
                for turn in turns or session_runner.wait_for_reprompt()
            ]
            if session_runner.turns[-1].call != session_runner.turns[0].call:
                break
    participant.mark_call_ended(recorder.directories[0])
    labelled_turns = [
        entry for entry in labelled_turns if entry[0].call == session_runner.turns[0].call
    ]
    _write_rule_based_labels(context, labelled_turns, user.goal)
    _answer_questionnaire(context.study, participant, user, rng)
    return RecordedCall(recorder.directories[0])


def _build_goal(card: TaskCard) -> Goal:
    task = card.task
    time_kind: TimeKind = "by" if task.arrive_by else "now" if task.time == task.now else "at"
    time_text = format_date_time(task.time, task.now.date()).tts_text
    time_text = time_text.replace("eigh M", "AM").replace("P M", "PM")
    slot_phrases: dict[Slot, str] = {
        "origin": format_spoken_name(card.origin.name),
        "destination": format_spoken_name(card.destination.name),
        "time": {"now": "right now", "at": f"at {time_text}", "by": f"arriving by {time_text}"}[
            time_kind
        ],
    }
    endpoints = card.origin, card.destination
    return Goal(
        task.now, *endpoints, task.time, time_kind, None, slot_phrases, card.trip, None, card.trip
    )


def _write_rule_based_labels(
    context: TrialContext, labelled_turns: list[tuple[BusTurn, str, bool]], goal: Goal
) -> None:
    """Write each turn's reference transcript, simulated sentiment and rule-based IQ rating."""
    exchanges = [
        AnnotatedExchange(
            turn.situation.exchange, _has_incorrect_slot_value(turn, goal), is_annoyed
        )
        for turn, _, is_annoyed in labelled_turns
        if turn.situation
    ]
    path = get_rater_path(context.study, SIMULATED_RATER)
    with context.study.acquire_lock(f"rater-{SIMULATED_RATER}"):
        ratings = read_ratings(path)
        for (turn, transcript, is_annoyed), iq in zip(
            labelled_turns, compute_iq_ratings(exchanges), strict=True
        ):
            sentiment = Label.NEGATIVE if is_annoyed else Label.NEUTRAL
            ratings[context.call_id, turn.number] = Rating(sentiment, iq, transcript or None)
        write_ratings(path, ratings)


def _has_incorrect_slot_value(turn: BusTurn, goal: Goal) -> bool:
    assert turn.situation
    slots = turn.slots
    is_correct = {
        "origin": slots.origin.value == goal.origin,
        "destination": slots.destination.value == goal.destination,
        "time": slots.time.value is not None and slots.time.value.time == goal.time,
    }
    return any(not is_correct.get(slot) for slot in turn.situation.dialog.updated_slots)


def _answer_questionnaire(
    study: Study, participant: Participant, user: SimulatedUser, rng: Random
) -> None:
    """Save the simulated user's answers, with a random choice for each custom question."""
    is_success = user.accepted_trip is not None
    satisfaction = len(SATISFACTION_CHOICES) - user.annoyance - _FAILURE_PENALTY * (not is_success)
    custom_answers = {
        question.name: rng.choice(question.choices or [""]) for question in study.protocol.questions
    }
    participant.save_answers(is_success, max(1, round(satisfaction)), custom_answers)
