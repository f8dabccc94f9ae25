"""Run `voicebot` with constant sentiment and IQ and no prosody, as the overhead control."""

from unittest.mock import patch

from voicebot.asr.recognition import Status
from voicebot.cli.app import main
from voicebot.estimators.acoustic_features import AcousticFeatureExtractor
from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.history import History
from voicebot.estimators.iq import IqEstimator
from voicebot.estimators.sentiment import SentimentDetector

if __name__ == "__main__":
    exchange = Exchange(Activity.QUESTION, False, Status.SUCCESS, 1.0, "downtown")
    history = History().with_exchange(exchange)
    estimate = SentimentDetector.load(None).estimate_sentiment(history, None, SpeakerBaseline())
    with (
        patch.object(AcousticFeatureExtractor, "extract_features", lambda *_: None),
        patch.object(SentimentDetector, "estimate_sentiment", lambda *_: estimate),
        patch.object(IqEstimator, "estimate_iq", lambda *_: 5),
    ):
        main()
