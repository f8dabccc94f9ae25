"""Sentiment estimation for simulated turns, from dialog features alone, without audio or text."""

from dataclasses import replace
from pathlib import Path

from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.history import History
from voicebot.estimators.sentiment import SentimentDetector
from voicebot.policy.rewards import Step


class DialogSentimentEstimator:
    def __init__(self, model_path: Path | None) -> None:
        self._detector = SentimentDetector.load(model_path)
        self._step_cache: dict[tuple[object, ...], Step] = {}

    def estimate_step(self, history: History) -> Step:
        exchange = history.last_exchange
        key = history.dialogic_features, history.error_features, exchange.reprompt
        if key not in self._step_cache:
            history_without_text = replace(history, window=(replace(exchange, text=""),))
            sentiment, _ = self._detector.estimate_sentiment(
                history_without_text, None, SpeakerBaseline()
            )
            has_dialogic_event = any(history.dialogic_features)
            self._step_cache[key] = Step(
                sentiment.negative,
                sentiment.positive,
                has_dialogic_event,
                exchange.reprompt,
                exchange.barge_in,
            )
        return self._step_cache[key]
