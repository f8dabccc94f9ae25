"""File names and JSON serialization of recordings. Keys may be added, but never changed."""

from datetime import datetime

from voicebot.asr.recognition import Hypothesis, Recognition, Status
from voicebot.audio.vad import VadResult
from voicebot.common.private_files import Json
from voicebot.dialog.turn import Utterance
from voicebot.domains.bus.actions import Action
from voicebot.estimators.sentiment import Label, Sentiment
from voicebot.session import events

VERSION = 1

HEADER_FILE = "call.json"
AUDIO_FILE = "audio.wav"  # the raw microphone on the left, the bot on the right
AEC_OUTPUT_FILE = "cleaned.wav"  # the microphone after echo cancellation
TURNS_FILE = "turns.jsonl"
DETAILS_FILE = "details.jsonl"
EVENTS_FILE = "events.jsonl"
POLICY_FILE = "policy.safetensors"
REALTIME_DIRECTORY = "realtime"  # the GTFS-Realtime messages that the turns used
ANSWERS_FILE = "answers.json"  # in a study

# The keys that every object of each file has had since version 1.
REQUIRED_KEYS = {
    HEADER_FILE: {"date", "settings", "asks_feedback", "identities", "study", "start"},
    TURNS_FILE: {"turn", "user", "slots", "sentiment", "iq", "action", "reply", "itinerary"},
    DETAILS_FILE: {"speech", "reply", "by_operator"},
    EVENTS_FILE: {"sample", "event"},
    ANSWERS_FILE: {"found", "satisfaction", "questions"},
}

ACTIONS_BY_LABEL = {action.label: action for action in Action}


def serialize_control(control: events.ControlInput) -> Json | None:
    """Return the event entry for `control`, or None for `NewCall`, which ends the recording."""
    match control:
        case events.TextInput(line):
            return {"event": "typed", "line": line}
        case events.TypingActivity():
            return {"event": "typing"}
        case events.DtmfInput(key):
            return {"event": "key", "key": key}
        case events.SetMicrophone(mode):
            return {"event": "microphone", "mode": mode.value}
        case events.WizardAction(action, by_operator):
            return {"event": "chosen", "action": action.label, "by_operator": by_operator}
    return None


def deserialize_control(entry: Json) -> events.ControlInput | None:
    """Return the control input in `entry`, or None if it is another type of event."""
    match entry["event"]:
        case "typed":
            return events.TextInput(entry["line"])
        case "typing":
            return events.TypingActivity()
        case "key":
            return events.DtmfInput(entry["key"])
        case "microphone":
            return events.SetMicrophone(events.MicrophoneMode(entry["mode"]))
        case "chosen" if entry["action"] in ACTIONS_BY_LABEL:
            return events.WizardAction(ACTIONS_BY_LABEL[entry["action"]], entry["by_operator"])
    return None


def serialize_vad_result(vad_result: VadResult) -> list[str]:
    """Return the stored names of the flags that are set in `vad_result`."""
    flags = {
        "begins": vad_result.is_speech_start,
        "continues": vad_result.is_speech_active,
        "is_voice": vad_result.is_voice,
        "is_clear": vad_result.is_clear,
        "was_echo": vad_result.was_echo,
    }
    return [name for name, is_set in flags.items() if is_set]


def deserialize_vad_result(flags: list[str]) -> VadResult:
    """Return the `VadResult` with `flags` set. Unknown names are ignored."""
    return VadResult(
        is_speech_start="begins" in flags,
        is_speech_active="continues" in flags,
        is_voice="is_voice" in flags,
        is_clear="is_clear" in flags,
        was_echo="was_echo" in flags,
    )


def serialize_details(event: events.TurnCommitted) -> Json:
    """Return the fields of a caller's turn that details.jsonl adds to turns.jsonl."""
    turn = event.turn
    assert turn.situation and turn.utterance and turn.time
    recognition, exchange = turn.utterance.recognition, turn.situation.exchange
    sentiment, probabilities = turn.situation.sentiment, turn.decision.probabilities
    return {
        "time": turn.time.isoformat(),
        "recognition": {
            "text": recognition.text,
            "confidence": float(recognition.confidence),
            "status": recognition.status.value,
            "alternatives": [
                [hypothesis.text, float(hypothesis.probability)]
                for hypothesis in recognition.alternatives
            ],
        },
        "phrases_heard": turn.utterance.played_phrase_count,
        "activity": exchange.activity.value,
        "reprompt": exchange.reprompt,
        "button": exchange.button,
        "asked_to_repeat": exchange.asked_to_repeat,
        "start_over": exchange.start_over,
        "sentiment": {
            "label": sentiment.label.value,
            "negative": sentiment.negative,
            "neutral": sentiment.neutral,
            "positive": sentiment.positive,
            "channels": dict(sentiment.channels),
        },
        "probabilities": {action.label: float(value) for action, value in probabilities.items()},
        "was_what_was_needed": turn.success,
        "delays_ms": {stage: round(delay, 1) for stage, delay in event.delays_ms.items()},
    }


def deserialize_utterance(details: Json) -> tuple[Utterance, Sentiment, datetime]:
    result, estimate = details["recognition"], details["sentiment"]
    alternatives = tuple(Hypothesis(*pair) for pair in result["alternatives"])
    recognition = Recognition(
        result["text"], result["confidence"], Status(result["status"]), alternatives
    )
    utterance = Utterance(
        recognition, is_dtmf=details["button"], played_phrase_count=details["phrases_heard"]
    )
    negative, neutral, positive = (estimate[key] for key in ("negative", "neutral", "positive"))
    label, channels = Label(estimate["label"]), estimate["channels"]
    sentiment = Sentiment(label, negative, neutral, positive, channels)
    return utterance, sentiment, datetime.fromisoformat(details["time"])
