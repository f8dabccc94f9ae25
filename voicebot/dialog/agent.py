"""The agent step: NLU and state tracking, estimation, action selection and NLG."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Generic, Self

from typing_extensions import TypeVar

from voicebot.asr.recognition import Recognition, Status
from voicebot.common.errors import InputError
from voicebot.dialog.acts import DialogAction, Move
from voicebot.dialog.decision import ActionT, Decision, Policy, Situation, StateT
from voicebot.dialog.domain import Domain, Snapshot, TrackingResult
from voicebot.dialog.frame import Completeness, Intent
from voicebot.dialog.state import DialogState, ForcedAction, Prompt
from voicebot.dialog.turn import DTMF_COMMANDS, NO_INPUT_UTTERANCE, Turn, Utterance
from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.history import History
from voicebot.estimators.iq import IqEstimator
from voicebot.estimators.sentiment import SentimentDetector

MAX_LINE_CHARACTERS = 2000

TurnT = TypeVar("TurnT", bound=Turn, default=Any)

_ACTIVITIES_BY_MOVE = {
    Move.CONFIRM: Activity.CONFIRMATION,
    Move.GIVE_TRIP: Activity.STATEMENT,
    Move.ANSWER: Activity.STATEMENT,
}


@dataclass(frozen=True)
class CallState(Generic[StateT]):
    """The complete state of a call between two turns."""

    number: int
    dialog: StateT
    reply_phrase_count: int
    last_action: DialogAction
    turn_count: int = 0
    history: History = field(default_factory=History)
    baseline: SpeakerBaseline = field(default_factory=SpeakerBaseline)
    policy_state: Any = None
    session_id: int = field(default=0, compare=False)

    @property
    def has_ended(self) -> bool:
        return self.last_action.move is Move.GOODBYE


@dataclass(frozen=True)
class TrackedTurn:
    """An agent step that is complete up to the action selection."""

    call: CallState
    utterance: Utterance
    situation: Situation
    completeness: Completeness
    now: datetime

    @property
    def policy_state(self) -> Any:
        return self.call.policy_state


@dataclass(frozen=True)
class Agent(Generic[StateT, ActionT, TurnT]):
    """Stateless and shared by all calls, so a step can be speculative and then discarded."""

    domain: Domain[StateT, ActionT]
    turn_type: type[TurnT]  # the domain's subclass of `Turn`
    sentiment_detector: SentimentDetector
    iq_estimator: IqEstimator
    policy: Policy
    asks_feedback: bool = False
    # Returns the latest snapshot at a time, without blocking. A step never calls it.
    snapshot_source: Callable[[datetime], Snapshot] | None = None

    def read_snapshot(self, now: datetime) -> Snapshot:
        return self.snapshot_source(now) if self.snapshot_source else None

    def with_snapshot(self, snapshot: Snapshot) -> Self:
        """Return the agent whose steps use `snapshot`, a result of `read_snapshot`."""
        if snapshot is None:
            return self
        return replace(self, domain=self.domain.with_snapshot(snapshot))

    def start_call(self, number: int = 1, session_id: int = 0) -> tuple[CallState[StateT], TurnT]:
        """Return the initial state of call `number` of session `session_id`, and its greeting."""
        dialog = self.domain.start_dialog()
        prompt = dialog.prompt
        decision = Decision(prompt.action, {prompt.action: 1.0})
        turn = self.turn_type(
            f"c{number}", 0, dialog.slots, decision, prompt.phrases, prompt, session_id=session_id
        )
        call = CallState(number, dialog, len(prompt.phrases), prompt.action, session_id=session_id)
        return call, turn

    def get_active_call(self, call: CallState[StateT]) -> CallState[StateT]:
        """Return the call that the next utterance belongs to: a new one if `call` has ended."""
        return self.start_call(call.number + 1, call.session_id)[0] if call.has_ended else call

    def process_turn(
        self, call: CallState[StateT], utterance: Utterance, now: datetime
    ) -> tuple[CallState[StateT], TurnT]:
        tracked = self.update_state(call, utterance, now)
        decision = self.policy.decide(tracked.situation, tracked.policy_state)
        return self.apply_decision(tracked, decision)

    def update_state(
        self, call: CallState[StateT], utterance: Utterance, now: datetime
    ) -> TrackedTurn:
        """Track `utterance`, estimate sentiment and IQ, and build the policy's observation."""
        if call.has_ended:
            call = self.get_active_call(call)
            utterance = replace(utterance, played_phrase_count=None)
        prompt, played_count = call.dialog.prompt, utterance.played_phrase_count
        question_index = call.reply_phrase_count - len(prompt.question)
        was_reply_played = played_count is None or played_count >= question_index
        result = self.domain.track_utterance(
            call.dialog, utterance.recognition, was_reply_played, now
        )
        dialog = result.dialog
        if self.asks_feedback and _needs_feedback(dialog):
            dialog = replace(dialog, forced_action=ForcedAction.FEEDBACK)

        exchange = _build_exchange(prompt, utterance, result)
        history = call.history.with_exchange(exchange)
        sentiment, baseline = self.sentiment_detector.estimate_sentiment(
            history, utterance.acoustic_features, call.baseline
        )
        iq = self.iq_estimator.estimate_iq(history)
        allowed = self.domain.list_allowed_actions(dialog)
        situation: Situation = Situation(
            dialog, exchange, result.intents, sentiment, iq, call.last_action, allowed
        )
        call = replace(call, history=history, baseline=baseline)
        return TrackedTurn(call, utterance, situation, result.completeness, now)

    def apply_decision(
        self, tracked: TrackedTurn, decision: Decision
    ) -> tuple[CallState[StateT], TurnT]:
        """Execute `decision.action`, and return the next state and the finished turn."""
        call, situation = tracked.call, tracked.situation
        dialog, phrases = self.domain.execute_action(decision.action, situation.dialog, tracked.now)
        turn = self.turn_type(
            call=f"c{call.number}",
            number=call.turn_count + 1,
            slots=dialog.slots,
            decision=decision,
            phrases=phrases,
            prompt=dialog.prompt,
            utterance=tracked.utterance,
            time=tracked.now,
            situation=situation,
            completeness=tracked.completeness,
            speech_rate=dialog.speech_rate,
            success=_get_success_feedback(situation),
            session_id=call.session_id,
        )
        next_call = replace(
            call,
            dialog=dialog,
            reply_phrase_count=len(phrases),
            turn_count=turn.number,
            last_action=decision.action,
            policy_state=decision.memory,
        )
        return next_call, turn


def make_text_utterance(line: str, call: CallState) -> Utterance:
    """Return a typed utterance. A lone 1, 3 or 0 is a key, unless a number is expected."""
    if len(line) > MAX_LINE_CHARACTERS:
        raise InputError(
            f"A typed line may have {MAX_LINE_CHARACTERS} characters at most. Shorten it."
        )
    text = line.strip()
    expects_number = call.dialog.prompt.expects_number and not call.has_ended
    if text in DTMF_COMMANDS and (text == "0" or not expects_number):
        return make_dtmf_utterance(text)
    return Utterance(Recognition(text, 1.0, Status.SUCCESS)) if text else NO_INPUT_UTTERANCE


def make_dtmf_utterance(key: str) -> Utterance:
    return Utterance(Recognition(DTMF_COMMANDS[key], 1.0, Status.SUCCESS), is_dtmf=True)


def _needs_feedback(dialog: DialogState) -> bool:
    """Return whether the caller is closing a task about which no feedback was requested."""
    is_closing = dialog.forced_action is ForcedAction.GOODBYE
    was_requested = dialog.prompt.action.move is Move.ASK_FEEDBACK
    return is_closing and dialog.has_task_started and not was_requested


def _get_success_feedback(situation: Situation) -> bool | None:
    answers = situation.intents & {Intent.YES, Intent.NO}
    was_requested = situation.dialog.prompt.action.move is Move.ASK_FEEDBACK
    return Intent.YES in answers if was_requested and len(answers) == 1 else None


def _build_exchange(prompt: Prompt, utterance: Utterance, result: TrackingResult) -> Exchange:
    recognition = utterance.recognition
    return Exchange(
        activity=_ACTIVITIES_BY_MOVE.get(prompt.action.move, Activity.QUESTION),
        reprompt=prompt.is_reprompt,
        status=result.status,
        confidence=recognition.confidence if result.status is Status.SUCCESS else 0.0,
        text=recognition.text,
        barge_in=utterance.is_barge_in,
        button=utterance.is_dtmf,
        asked_to_repeat=Intent.REPEAT in result.intents,
        start_over=Intent.START_OVER in result.intents,
    )
