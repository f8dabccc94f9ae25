"""Acoustic features of an utterance, normalized for microphone and room effects."""

from dataclasses import dataclass

import numpy as np
import soxr

from voicebot.asr.moonshine.dimensions import EARLY_LAYERS, HIDDEN_SIZE
from voicebot.asr.moonshine.model import REVISION, EarlyLayerEncoder
from voicebot.audio.declipping import declip_samples
from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples, compute_rms
from voicebot.common.model_file import Vector
from voicebot.estimators.opensmile_binding import IS10_FEATURE_COUNT, Is10Extractor

# All input is filtered to the telephone band, so the features are invariant to a telephone channel.
_TELEPHONE_RATE_HZ = 8000
_BAND_HZ = (280, 380, 3100, 3400)
_TELEPHONE_FRAME_SAMPLES = _TELEPHONE_RATE_HZ // 50
_SPEECH_RANGE_DB = 25  # below the loudest frame
_MARGIN_FRAMES = 2
_MAX_FRAMES = 85
_MIN_FRAMES = 8
_MAX_INPUT_S = 15
_MIN_SPEECH_RMS = 2e-5
_MAX_AMPLITUDE = 100  # float files can exceed full scale; the limit prevents overflow
_TARGET_RMS = 0.05
# Fixed noise, 30 dB below the speech, masks any lower noise floor in the recording.
_MASKING_NOISE = (
    np.random.default_rng(0)
    .normal(0, _TARGET_RMS / 32, _MAX_FRAMES * _TELEPHONE_FRAME_SAMPLES)
    .astype(np.float32)
)

VOICE_FEATURES = (f"IS10 ({IS10_FEATURE_COUNT}), telephone band, level-normalised", "level in dB")
ENCODER_FEATURES = tuple(
    f"Moonshine base {REVISION[:8]}, layer {layer}, {statistic}"
    for statistic in ("mean", "deviation")
    for layer in EARLY_LAYERS
)


@dataclass(frozen=True, eq=False)
class AcousticFeatures:
    is10_features: Vector
    encoder_states: Vector  # statistics of the ASR encoder's hidden states
    level_db: float
    duration_s: float  # of the analysed speech; 0, with zero features, if it was too short

    @property
    def feature_vector(self) -> Vector:
        return np.concatenate([self.is10_features, self.encoder_states])


_EMPTY_FEATURES = AcousticFeatures(
    np.zeros(IS10_FEATURE_COUNT, np.float32),
    np.zeros(len(ENCODER_FEATURES) * HIDDEN_SIZE, np.float32),
    0.0,
    0.0,
)


class AcousticFeatureExtractor:
    def __init__(self) -> None:
        self._is10 = Is10Extractor(_TELEPHONE_RATE_HZ)
        self._encoder = EarlyLayerEncoder()

    def extract_features(self, samples: Samples) -> AcousticFeatures:
        samples = np.nan_to_num(samples[-_MAX_INPUT_S * SAMPLE_RATE_HZ :]).clip(
            -_MAX_AMPLITUDE, _MAX_AMPLITUDE
        )
        # Clipping distortion would be classified as anger.
        speech = _extract_speech(declip_samples(samples))
        rms = compute_rms(speech)
        if len(speech) < _MIN_FRAMES * _TELEPHONE_FRAME_SAMPLES or rms < _MIN_SPEECH_RMS:
            return _EMPTY_FEATURES
        speech = speech * (_TARGET_RMS / rms) + _MASKING_NOISE[: len(speech)]
        features, states = self._is10.extract_features(speech), self._summarize_states(speech)
        return AcousticFeatures(
            features, states, float(20 * np.log10(rms)), len(speech) / _TELEPHONE_RATE_HZ
        )

    def _summarize_states(self, speech: Samples) -> Vector:
        states = self._encoder.compute_hidden_states(
            soxr.resample(speech, _TELEPHONE_RATE_HZ, SAMPLE_RATE_HZ)
        )
        states = (states - states.mean(axis=2, keepdims=True)) / states.std(axis=2, keepdims=True)
        return np.concatenate([states.mean(axis=1), states.std(axis=1)]).ravel()


def _extract_speech(samples: Samples) -> Samples:
    """Return the last 1.7 s of speech, filtered to the telephone band, with pauses removed."""
    narrowband = _apply_telephone_filter(samples)
    framed_length = len(narrowband) - len(narrowband) % _TELEPHONE_FRAME_SAMPLES
    frames = narrowband[:framed_length].reshape(-1, _TELEPHONE_FRAME_SAMPLES)
    if len(frames) < _MIN_FRAMES:
        return narrowband
    power = np.square(frames).mean(axis=1)
    is_active = power > power.max() * 10 ** (-_SPEECH_RANGE_DB / 10)
    is_selected = np.convolve(is_active, np.ones(2 * _MARGIN_FRAMES + 1), "same") > 0
    return frames[is_selected][-_MAX_FRAMES:].ravel()


def _apply_telephone_filter(samples: Samples) -> Samples:
    fft_size = (len(samples) // 4096 + 1) * 4096  # an efficient FFT length
    bin_count = fft_size * _TELEPHONE_RATE_HZ // SAMPLE_RATE_HZ // 2 + 1
    spectrum = np.fft.rfft(samples, fft_size)[:bin_count]
    frequencies_hz = np.arange(len(spectrum)) * SAMPLE_RATE_HZ / fft_size
    spectrum *= np.interp(frequencies_hz, _BAND_HZ, (0, 1, 1, 0))
    narrowband = np.fft.irfft(spectrum)[: len(samples) * _TELEPHONE_RATE_HZ // SAMPLE_RATE_HZ]
    return (narrowband * (_TELEPHONE_RATE_HZ / SAMPLE_RATE_HZ)).astype(np.float32)
