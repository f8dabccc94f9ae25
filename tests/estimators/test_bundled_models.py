import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicebot.asr.recognition import Status
from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.history import iter_histories
from voicebot.estimators.iq import IqEstimator
from voicebot.estimators.sentiment import SentimentDetector

DETECTOR, ESTIMATOR = SentimentDetector.load(), IqEstimator.load()
exchanges = st.builds(Exchange, confidence=st.floats(0, 1), text=st.text(), button=st.booleans())


def make_exchange(text, activity=Activity.QUESTION, **overrides):
    return replace(Exchange(activity, False, Status.SUCCESS, 1.0, text), **overrides)


def estimate_last_turn(call):
    *_, history = iter_histories(call)
    sentiment, _ = DETECTOR.estimate_sentiment(history, None, SpeakerBaseline())
    return sentiment, ESTIMATOR.estimate_iq(history)


ERROR_FREE_CALL = [
    make_exchange("Oakland"),
    make_exchange("yes", Activity.CONFIRMATION),
    make_exchange("downtown"),
    make_exchange("now"),
]


@pytest.mark.parametrize(
    "call",
    [
        ERROR_FREE_CALL,
        [replace(exchange, barge_in=True) for exchange in ERROR_FREE_CALL],
        [replace(exchange, button=exchange.text == "yes") for exchange in ERROR_FREE_CALL],
        [replace(exchange, confidence=0.8) for exchange in ERROR_FREE_CALL],
        ERROR_FREE_CALL + [make_exchange("next", Activity.STATEMENT)] * 20,
    ],
)
def test_estimators_rate_error_free_call_neutral_with_high_iq(call):
    for length in range(1, len(call) + 1):
        sentiment, iq = estimate_last_turn(call[:length])
        assert sentiment.label == "neutral" and iq >= 4


def test_estimators_rate_no_matches_and_complaint_negative_with_low_iq():
    texts = ["blorp", "the purple one", "zzz", "flim flam", "this is useless"]
    no_match = {"status": Status.NO_MATCH, "confidence": 0.0}
    sentiment, iq = estimate_last_turn(
        [make_exchange(text, reprompt=index > 0, **no_match) for index, text in enumerate(texts)]
    )
    assert sentiment.label == "negative" and iq <= 2
    assert min(sentiment.channels["words"], sentiment.channels["dialog"]) > 0.1
    assert sentiment.channels["voice"] == 0


def test_estimate_iq_penalizes_repeated_reprompts():
    assert (
        estimate_last_turn([make_exchange("Oakland", reprompt=index > 0) for index in range(12)])[1]
        <= 2
    )


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("I already told you!", "negative"),
        ("OPERATOR", "negative"),
        ("I’ve told you this four times", "negative"),
        ("I want to go to the damn airport from downtown at five please", "negative"),
        ("no", "neutral"),
        ("No, I said Beechview.", "neutral"),
        ("Zelienople", "neutral"),
        (
            "Could you tell me if this is the one that you have for the 3rd of this month?",
            "neutral",
        ),
        ("Perfect, thanks so much", "positive"),
    ],
)
def test_estimate_sentiment_classifies_text(text, label):
    assert estimate_last_turn([make_exchange(text)])[0].label == label


@settings(max_examples=settings().max_examples // 3)
@given(st.lists(exchanges, min_size=1, max_size=30))
def test_estimators_return_valid_probabilities_and_monotonic_iq(call):
    sentiment, iq = estimate_last_turn(call)
    probabilities = sentiment.negative, sentiment.neutral, sentiment.positive
    assert min(probabilities) >= 0 and sum(probabilities) == pytest.approx(1)
    assert sum(sentiment.channels.values()) == pytest.approx(sentiment.negative)
    assert 1 <= estimate_last_turn([*call[:-1], replace(call[-1], reprompt=True)])[1] <= iq <= 5
    low_confidence_call = [replace(item, confidence=item.confidence / 2) for item in call]
    assert estimate_last_turn(low_confidence_call)[1] <= iq


@pytest.mark.slow
def test_estimators_load_without_training_libraries():
    code = """
import sys
from voicebot.estimators import iq, sentiment, acoustic_features
iq.IqEstimator.load(), sentiment.SentimentDetector.load()
acoustic_features.AcousticFeatureExtractor()
print({"sklearn", "pandas", "scipy", "torch"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
