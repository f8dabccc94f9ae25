from pathlib import Path

import numpy as np
import opensmile
import pytest
import soxr
from scipy.signal import butter, sosfilt

from voicebot.asr.recognition import Status
from voicebot.audio.samples import SAMPLE_RATE_HZ, make_silence
from voicebot.estimators.acoustic_features import AcousticFeatureExtractor
from voicebot.estimators.emotion_embedding import MAX_BASELINE_TURNS, SpeakerBaseline
from voicebot.estimators.exchange import Activity, Exchange
from voicebot.estimators.history import History
from voicebot.estimators.opensmile_binding import Is10Extractor
from voicebot.estimators.sentiment import SentimentDetector

EXTRACTOR, DETECTOR = AcousticFeatureExtractor(), SentimentDetector.load()
EMPTY_TEXT_HISTORY = History().with_exchange(
    Exchange(Activity.QUESTION, False, Status.SUCCESS, 1.0)
)


def estimate_sentiments(utterances, detector=DETECTOR):
    baseline, sentiments = SpeakerBaseline(), []
    for samples in utterances:
        sentiment, baseline = detector.estimate_sentiment(
            EMPTY_TEXT_HISTORY, EXTRACTOR.extract_features(samples), baseline
        )
        sentiments.append(sentiment)
    return sentiments, baseline


@pytest.fixture(scope="module")
def calm_clips(clips):
    return [clips[name] for name in ("question-1", "oakland", "yes", "to-downtown", "goodbye")]


def test_is10_extractor_matches_opensmile_package(calm_clips):
    smile = opensmile.Smile(opensmile.FeatureSet.IS10)
    expected = smile(calm_clips[0] * 32767 / 32768, SAMPLE_RATE_HZ).ravel()
    actual = Is10Extractor(SAMPLE_RATE_HZ).extract_features(calm_clips[0])
    assert actual.shape == (1582,)
    assert actual == pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(
    "transform",
    [
        lambda speech: speech[:0],
        lambda speech: speech[4000:4800],
        lambda speech: make_silence(2000),
        lambda speech: np.sign(speech),
        lambda speech: np.ones_like(speech),
        lambda speech: np.where(speech > 0.2, np.nan, speech),
        lambda speech: np.where(speech > 0.2, np.inf, speech),
        lambda speech: np.tile(speech, 40),
    ],
)
def test_estimate_sentiment_stays_finite_after_degenerate_audio(calm_clips, transform):
    sentiments, baseline = estimate_sentiments(
        [calm_clips[0], transform(calm_clips[0]).astype(np.float32), calm_clips[1]]
    )
    assert all(0 <= sentiment.negative <= 1 for sentiment in sentiments)
    assert np.isfinite(baseline.emotion_embeddings).all()


def test_speaker_baseline_excludes_silence_and_limits_length(calm_clips):
    assert estimate_sentiments([make_silence(500)])[1] == SpeakerBaseline()
    assert (
        len(estimate_sentiments([calm_clips[2]] * 30)[1].emotion_embeddings) == MAX_BASELINE_TURNS
    )


def test_estimate_sentiment_ignores_gain_and_telephone_band(calm_clips):
    band_pass = butter(4, (300, 3400), "bandpass", fs=SAMPLE_RATE_HZ, output="sos")
    unit_gain_scores = [sentiment.negative for sentiment in estimate_sentiments(calm_clips)[0]]
    low_gain_scores = [
        sentiment.negative
        for sentiment in estimate_sentiments([samples / 4 for samples in calm_clips])[0]
    ]
    telephone_sentiments, _ = estimate_sentiments(
        [sosfilt(band_pass, samples).astype(np.float32) for samples in calm_clips]
    )
    assert max(unit_gain_scores) < 0.5 and low_gain_scores == pytest.approx(
        unit_gain_scores, abs=0.01
    )
    assert {sentiment.label for sentiment in telephone_sentiments} == {"neutral"}


def test_voice_channel_scores_relative_to_speaker_baseline(calm_clips):
    # Raise the pitch, the high-frequency energy and the gain.
    agitated = 12 * np.diff(soxr.resample(calm_clips[0], SAMPLE_RATE_HZ * 1.25, SAMPLE_RATE_HZ))
    (*_, with_calm_baseline), _ = estimate_sentiments([calm_clips[0] / 2] * 3 + [agitated])
    (*_, with_agitated_baseline), _ = estimate_sentiments([agitated] * 4)
    assert with_calm_baseline.channels["voice"] > with_agitated_baseline.channels["voice"] + 0.2


def test_version_1_model_returns_original_probabilities(calm_clips):
    detector = SentimentDetector.load(
        Path(__file__).with_name("version_1") / "sentiment.safetensors"
    )
    probabilities = [
        sentiment.negative for sentiment in estimate_sentiments(calm_clips, detector)[0]
    ]
    assert probabilities == pytest.approx([0.195, 0.067, 0.109, 0.023, 0.023], abs=0.01)
