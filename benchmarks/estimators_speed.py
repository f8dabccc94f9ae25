"""Measure the estimators' CPU time on short and long inputs.

python -m benchmarks.estimators_speed
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import numpy as np

from benchmarks.voices import synthesize_clip
from voicebot.asr.recognition import Status
from voicebot.audio.samples import SAMPLE_RATE_HZ
from voicebot.common.table_output import Cell, Table
from voicebot.estimators.acoustic_features import AcousticFeatureExtractor, AcousticFeatures
from voicebot.estimators.emotion_embedding import SpeakerBaseline
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.history import History, iter_histories
from voicebot.estimators.iq import IqEstimator
from voicebot.estimators.sentiment import SentimentDetector
from voicebot.simulation.voices import TUNING_VOICES

SENTENCE = "When is the next bus from Squirrel Hill to downtown?"
EXCHANGE = Exchange(Activity.QUESTION, False, Status.SUCCESS, 0.9, SENTENCE)


def measure_median_cpu_ms(function: Callable[[], object]) -> float:
    times = []
    for _ in range(31):
        start = time.thread_time()
        function()
        times.append(1000 * (time.thread_time() - start))
    return median(times)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    extractor = AcousticFeatureExtractor()
    detector, estimator = SentimentDetector.load(), IqEstimator.load()
    speech = synthesize_clip(SENTENCE, TUNING_VOICES[0])
    features, baseline = extractor.extract_features(speech), SpeakerBaseline()
    *_, long_call = iter_histories([EXCHANGE] * 10_000)
    for _ in range(100):
        _, baseline = detector.estimate_sentiment(long_call, features, baseline)

    def estimate_turn(history: History, features: AcousticFeatures | None) -> None:
        history = history.with_exchange(EXCHANGE)
        detector.estimate_sentiment(history, features, baseline)
        estimator.estimate_iq(history)

    jobs: dict[str, Callable[[], object]] = {
        "load both models": lambda: (SentimentDetector.load(), IqEstimator.load()),
        "first typed turn": partial(estimate_turn, History(), None),
        "typed turn 10,000": partial(estimate_turn, long_call, None),
        "spoken turn, once analysed": partial(estimate_turn, long_call, features),
    }
    for seconds in (0.5, 3, 60):
        samples = np.resize(speech, int(seconds * SAMPLE_RATE_HZ))
        jobs[f"analyse {seconds} s of speech"] = partial(extractor.extract_features, samples)
    rows: list[dict[str, Cell]] = [
        {"job": name, "ms": measure_median_cpu_ms(job)} for name, job in jobs.items()
    ]
    Table("speed", "Median CPU time", rows).print_rows()


if __name__ == "__main__":
    main()
