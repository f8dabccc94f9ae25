"""A one-slot wake-up call domain, run through the real agent, estimators and generic NLU."""

import subprocess
import sys
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum

import pytest

from voicebot.asr.recognition import Recognition, Status
from voicebot.dialog.acts import Move, Style
from voicebot.dialog.agent import Agent, make_text_utterance
from voicebot.dialog.belief import Belief
from voicebot.dialog.decision import Decision
from voicebot.dialog.domain import TrackingResult
from voicebot.dialog.formatting import format_date_time
from voicebot.dialog.frame import Completeness, Intent
from voicebot.dialog.nlu.clock import extract_time
from voicebot.dialog.nlu.closings import is_closing_utterance
from voicebot.dialog.nlu.commands import COMMAND_PATTERNS, IntentExtractor
from voicebot.dialog.nlu.days import extract_day
from voicebot.dialog.nlu.remarks import remove_remarks
from voicebot.dialog.nlu.sentence import Sentence
from voicebot.dialog.nlu.time_resolution import resolve_time
from voicebot.dialog.state import DialogState, ForcedAction, Phrase, Prompt
from voicebot.dialog.turn import Turn, Utterance
from voicebot.estimators.iq import IqEstimator
from voicebot.estimators.sentiment import SentimentDetector
from voicebot.text.tokenizer import tokenize_text

NOW = datetime(2027, 3, 2, 21)
MIN_BOOKING_CONFIDENCE = 0.8


class WakeUpAction(Enum):
    GREET = (Move.GREET, "time", "When shall I wake you?")
    ASK_TIME = (Move.ASK, "time", "At what time?")
    CONFIRM_TIME = (Move.CONFIRM, "time", "{time}, right?")
    BOOK = (Move.GIVE_TRIP, None, "I'll wake you at {time}.")
    REPEAT = (Move.REPEAT, None, "")
    ASK_FEEDBACK = (Move.ASK_FEEDBACK, None, "Was that what you needed?")
    GOODBYE = (Move.GOODBYE, None, "Sleep well.")

    def __init__(self, move, slot, template):
        self.move = move
        self.slot = slot
        self.template = template
        self.style = Style.SHORT
        self.label = self.name.lower()


ACTIONS_BY_FORCED_ACTION = {
    ForcedAction.REPEAT: WakeUpAction.REPEAT,
    ForcedAction.FEEDBACK: WakeUpAction.ASK_FEEDBACK,
    ForcedAction.GOODBYE: WakeUpAction.GOODBYE,
}


@dataclass(frozen=True)
class WakeUpSlots:
    time: Belief[datetime] = field(default_factory=Belief)

    def to_json(self):
        return {"time": self.time.value and self.time.value.isoformat(timespec="minutes")}


class WakeUpState(DialogState):
    @property
    def has_task_started(self):
        return self.slots.time.value is not None


class EmptyNameLookup:
    """A `NameLookup` for a domain without proper names."""

    def is_name_prefix(self, text):
        return False

    is_street_name = is_street_type = is_name_prefix


class WakeUpDomain:
    """The text-only part of the `Domain` protocol, which is all that `Agent` calls."""

    def __init__(self):
        self._intent_extractor = IntentExtractor(COMMAND_PATTERNS)

    def start_dialog(self):
        return WakeUpState(build_prompt(WakeUpAction.GREET), WakeUpSlots())

    def track_utterance(self, dialog, recognition, was_reply_played, now):
        expected_slot = dialog.prompt.expected_slot
        sentence = Sentence(tokenize_text(recognition.text))
        has_complaint = remove_remarks(sentence)
        intents = frozenset(self._intent_extractor.extract_intents(sentence, expected_slot))
        day = extract_day(sentence, expected_slot)
        mention = extract_time(
            sentence, expected_slot, day, EmptyNameLookup(), allow_bare_numbers=True
        )

        belief, forced_action = dialog.slots.time, None
        if mention:
            belief = belief.apply_evidence({resolve_time(mention, now): recognition.confidence})
        elif Intent.REPEAT in intents:
            forced_action = ForcedAction.REPEAT
        elif dialog.prompt.action is WakeUpAction.CONFIRM_TIME:
            belief = belief.confirm_value() if Intent.YES in intents else belief.clear_value()
        elif expected_slot == "confirm" or is_closing_utterance(sentence, has_complaint):
            forced_action = ForcedAction.GOODBYE

        dialog = replace(dialog, slots=WakeUpSlots(belief), forced_action=forced_action)
        status = Status.SUCCESS if mention or intents else Status.NO_MATCH
        return TrackingResult(dialog, intents, status, Completeness.COMPLETE)

    def list_allowed_actions(self, dialog):
        if dialog.forced_action:
            return (ACTIONS_BY_FORCED_ACTION[dialog.forced_action],)
        if dialog.slots.time.value is None:
            return (WakeUpAction.ASK_TIME,)
        if dialog.slots.time.confidence < MIN_BOOKING_CONFIDENCE:
            return (WakeUpAction.CONFIRM_TIME,)
        return (WakeUpAction.BOOK, WakeUpAction.CONFIRM_TIME)

    def execute_action(self, action, dialog, now):
        if action is not WakeUpAction.REPEAT:
            time = dialog.slots.time.value
            time_text = format_date_time(time, now.date()).display_text if time else ""
            dialog = replace(dialog, prompt=build_prompt(action, time_text))
        return dialog, dialog.prompt.phrases


class FirstActionPolicy:
    def decide(self, situation, memory):
        return Decision(situation.allowed[0], {situation.allowed[0]: 1.0})


def build_prompt(action, time_text=""):
    text = action.template.format(time=time_text)
    phrases = (Phrase(text, text),)
    return Prompt(action, phrases, phrases)


def run_call(agent, *inputs):
    """Return the greeting, and a turn for each typed line or utterance in `inputs`."""
    call, greeting = agent.start_call()
    turns = [greeting]
    for user_input in inputs:
        is_text = isinstance(user_input, str)
        utterance = make_text_utterance(user_input, call) if is_text else user_input
        call, turn = agent.process_turn(call, utterance, NOW)
        turns.append(turn)
    return turns


@pytest.fixture(scope="module")
def agent():
    estimators = (SentimentDetector.load(), IqEstimator.load())
    return Agent(WakeUpDomain(), Turn, *estimators, FirstActionPolicy())


def test_agent_completes_call_in_second_domain(agent):
    turns = run_call(
        agent, "purple", "tomorrow at quarter past seven", "say that again", "that's all, thanks"
    )
    assert [turn.reply for turn in turns] == [
        "When shall I wake you?",
        "At what time?",
        "I'll wake you at 7:15 AM tomorrow.",
        "I'll wake you at 7:15 AM tomorrow.",
        "Sleep well.",
    ]
    assert turns[1].to_json()["user"]["status"] == "no_match"
    assert turns[-1].to_json()["slots"] == {"time": "2027-03-03T07:15"}


@pytest.mark.parametrize(("key", "expected_action"), [("1", "book"), ("3", "ask_time")])
def test_dtmf_key_answers_confirmation(agent, key, expected_action):
    utterance = Utterance(Recognition("six thirty", 0.5, Status.SUCCESS))
    _, question, turn = run_call(agent, utterance, key)
    assert question.reply == "6:30 AM tomorrow, right?"
    assert turn.to_json()["action"] == expected_action


def test_agent_requests_feedback_then_starts_new_call(agent):
    agent = replace(agent, asks_feedback=True)
    *_, question, goodbye, next_turn = run_call(agent, "at seven", "goodbye", "yes", "hello")
    assert question.action is WakeUpAction.ASK_FEEDBACK
    assert (goodbye.action, goodbye.success) == (WakeUpAction.GOODBYE, True)
    assert (next_turn.call, next_turn.slots.time.value) == ("c2", None)


def test_estimators_detect_failing_call_in_second_domain(agent):
    successful = run_call(agent, "at seven")[-1].situation
    failing = run_call(agent, *["purple"] * 8, "this is useless")[-1].situation
    assert failing.iq < successful.iq
    assert failing.sentiment.negative > successful.sentiment.negative


def test_second_domain_imports_no_bus_or_transit_module():
    script = "import runpy, sys; runpy.run_path(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, __file__], text=True).split()
    assert "voicebot.dialog.agent" in modules
    assert not [
        name for name in modules if name.startswith(("voicebot.domains", "voicebot.transit"))
    ]
