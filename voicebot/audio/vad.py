"""Voice activity detection (VAD) on 10 ms frames.

Three detectors are combined. webrtcvad has low latency but classifies traffic noise as speech.
Silero is accurate but lags at onset and offset. The level over the noise floor gives exact
boundaries.
"""

from collections import deque
from functools import cache
from importlib.metadata import distribution
from itertools import islice
from statistics import median
from typing import NamedTuple

import numpy as np
import webrtcvad
from onnxruntime import InferenceSession

from voicebot.audio.samples import SAMPLE_RATE_HZ, SILENT_DB, Samples, compute_level_db, to_pcm16
from voicebot.common.errors import VoicebotError
from voicebot.common.onnx_session import create_onnx_session

# Minimum SNR of an abrupt onset of any sound, of a voice during playback, and of an audible frame.
MIN_ONSET_SNR_DB = 15
MIN_BARGE_IN_SNR_DB = 6
MIN_AUDIBLE_SNR_DB = 2
# A frame this far below the recent peak level is not speech.
SPEECH_DYNAMIC_RANGE_DB = 32
# Below this SNR, noise masks weak word endings.
MIN_UNMASKED_SNR_DB = 25
MIN_NOISE_DB = -80
# Low-level input is amplified for the detectors until its noise floor is at this level.
TARGET_NOISE_DB = -62

# Maximum distance of the noise ceiling above the median noise level.
MAX_NOISE_SPREAD_DB = 8
# Number of non-speech frames used to detect the end of a loud noise.
RECENT_NOISE_FRAMES = 40
MIN_VOICE_PROBABILITY = 0.6

ONSET_FRAMES = 3
# Number of frames that speech stays active without a voice detection.
HANGOVER_FRAMES = 35


class VadResult(NamedTuple):
    is_speech_start: bool = False  # starts an utterance
    is_speech_active: bool = False  # continues an utterance
    is_voice: bool = False  # a human voice
    is_clear: bool = False  # a high-confidence voice, unlikely to be a cough
    was_echo: bool = False  # the preceding speech was reclassified as echo


@cache
def load_silero_model() -> InferenceSession:
    """Return the Silero graph. It has no state, so all calls share one instance."""
    # Importing the package itself would import torch.
    path = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    try:
        return create_onnx_session(str(path))
    except Exception as error:  # ONNX Runtime's errors have no narrower base class
        raise VoicebotError(
            f"The VAD model, {path}, is damaged or missing.\n"
            "Reinstall it with: pip install --force-reinstall --no-deps silero-vad"
        ) from error


class SileroVad:
    """A streaming Silero model that estimates the voice probability of the last 32 ms."""

    _CHUNK_SAMPLES, _CONTEXT_SAMPLES = 512, 64
    _MIN_SILENT_CHUNKS, _BATCH_CHUNKS = 30, 30
    _MAX_SILENT_PROBABILITY = 0.1

    def __init__(self) -> None:
        self._session = load_silero_model()
        self._hidden = self._cell = np.zeros((1, 1, 128), np.float32)
        self._pending = np.zeros(self._CONTEXT_SAMPLES, np.float32)
        self._chunks: list[Samples] = []
        self._probability = 0.0
        self._silent_chunk_count = 0

    def predict_probability(self, frame: Samples, may_defer: bool = False) -> float:
        """Append `frame`, and return the voice probability of the last complete chunk.

        With `may_defer`, a long silence is processed in batches, which cost less per chunk.
        """
        self._pending = np.concatenate([self._pending, frame])
        if len(self._pending) >= (size := self._CONTEXT_SAMPLES + self._CHUNK_SAMPLES):
            self._chunks.append(self._pending[:size])
            self._pending = self._pending[self._CHUNK_SAMPLES :]
        is_deferred = may_defer and self._silent_chunk_count >= self._MIN_SILENT_CHUNKS
        if len(self._chunks) >= (self._BATCH_CHUNKS if is_deferred else 1):
            self._process_chunks()
        return self._probability

    def _process_chunks(self) -> None:
        inputs = {"input": np.array(self._chunks), "h": self._hidden, "c": self._cell}
        self._chunks.clear()
        probabilities, self._hidden, self._cell = self._session.run(None, inputs)
        self._probability = float(probabilities[-1])
        is_silent = self._probability < self._MAX_SILENT_PROBABILITY
        self._silent_chunk_count = self._silent_chunk_count + 1 if is_silent else 0


class NoiseFloorEstimator:
    """An estimator of the noise level's upper bound, from the last 4 s of non-speech frames."""

    def __init__(self) -> None:
        self.ceiling_db = 0.0
        self._levels_db: deque[float] = deque(maxlen=300)
        self._non_speech_levels_db: deque[float] = deque(maxlen=400)
        self._frame_count = 0

    def add_level(self, level_db: float, is_voice: bool) -> None:
        self._levels_db.append(level_db)
        if not is_voice or not self._non_speech_levels_db:
            self._non_speech_levels_db.append(level_db)
        if self._frame_count % 10 == 0:
            # Use only the lower half of the distribution, which transients do not affect.
            sorted_levels_db = sorted(self._non_speech_levels_db)
            low_db, median_db = (
                sorted_levels_db[len(sorted_levels_db) // 7],
                sorted_levels_db[len(sorted_levels_db) // 2],
            )
            ceiling_db = median_db + min(2 * (median_db - low_db), MAX_NOISE_SPREAD_DB)
            self.ceiling_db = max(
                ceiling_db, sorted(self._levels_db)[len(self._levels_db) // 20], MIN_NOISE_DB
            )
        self._frame_count += 1

    def get_recent_ceiling(self) -> float:
        """Return `ceiling_db`, or less if the last RECENT_NOISE_FRAMES were much quieter."""
        recent_db = median(islice(reversed(self._non_speech_levels_db), RECENT_NOISE_FRAMES))
        return min(self.ceiling_db, max(recent_db + MAX_NOISE_SPREAD_DB, MIN_NOISE_DB))


class VoiceActivityDetector:
    def __init__(self) -> None:
        self._webrtc = webrtcvad.Vad(1)
        self._silero = SileroVad()
        self._noise_estimator = NoiseFloorEstimator()
        self._levels_db: deque[float] = deque(maxlen=150)
        self._above_noise_frame_count = self._onset_frame_count = 0  # consecutive frames
        self._hangover_frames = 0

    @property
    def noise_db(self) -> float:
        return self._noise_estimator.ceiling_db

    def detect_speech(self, frame: Samples, echo_db: float = SILENT_DB) -> VadResult:
        """Classify `frame`. `echo_db` is the maximum level of the residual echo."""
        level_db, noise_db = compute_level_db(frame), self._noise_estimator.ceiling_db
        gain_db = TARGET_NOISE_DB - noise_db
        amplified = frame * np.float32(10 ** (gain_db / 20)) if gain_db > 0 else frame
        is_webrtc_speech = self._webrtc.is_speech(to_pcm16(amplified), SAMPLE_RATE_HZ)
        # Speech cannot start without webrtcvad, which costs far less than Silero.
        probability = self._silero.predict_probability(amplified, may_defer=not is_webrtc_speech)
        self._noise_estimator.add_level(level_db, is_voice=probability > 0.3)
        if probability > MIN_VOICE_PROBABILITY:
            # Just after a loud noise, the ceiling can exceed the level of the following speech. The
            # lower bound rejects weak echo.
            noise_db = min(
                noise_db,
                max(self._noise_estimator.get_recent_ceiling(), echo_db + MIN_ONSET_SNR_DB),
            )
        self._levels_db.append(level_db)
        peak_db = max(self._levels_db)

        is_audible = level_db > max(noise_db + MIN_AUDIBLE_SNR_DB, echo_db)
        is_voice = is_webrtc_speech and is_audible and probability > MIN_VOICE_PROBABILITY
        is_in_speech_range = is_audible and level_db > peak_db - SPEECH_DYNAMIC_RANGE_DB
        # Silero classifies weak echo as voice, so playback requires a higher SNR.
        threshold_db = noise_db + (
            MIN_BARGE_IN_SNR_DB if echo_db > SILENT_DB else MIN_AUDIBLE_SNR_DB
        )
        self._above_noise_frame_count = (
            self._above_noise_frame_count + 1
            if is_in_speech_range and level_db > threshold_db
            else 0
        )
        is_onset = (
            is_webrtc_speech and is_in_speech_range and level_db > noise_db + MIN_ONSET_SNR_DB
        )
        self._onset_frame_count = self._onset_frame_count + 1 if is_onset else 0
        is_speech_start = self._onset_frame_count == ONSET_FRAMES or (
            is_voice and self._above_noise_frame_count >= ONSET_FRAMES
        )
        self._hangover_frames = (
            HANGOVER_FRAMES
            if is_speech_start or probability > 0.3
            else max(0, self._hangover_frames - 1)
        )
        is_masked = peak_db < noise_db + MIN_UNMASKED_SNR_DB and probability > 0.5
        is_speech_active = (is_in_speech_range and self._hangover_frames > 0) or is_masked
        return VadResult(
            is_speech_start, is_speech_active, is_voice, is_clear=is_voice and probability > 0.9
        )
