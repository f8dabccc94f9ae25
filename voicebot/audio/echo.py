"""Acoustic echo cancellation (AEC) with double-talk detection.

The adaptive filter subtracts the linear echo, and WebRTC's canceller suppresses the residual. The
suppressor also attenuates the first syllables of a barge-in, so input that is too loud to be echo
bypasses it.
"""

import math
from collections import deque

import numpy as np
from pywebrtc_audio import EchoCanceller

from voicebot.audio.adaptive_filter import AdaptiveEchoFilter
from voicebot.audio.correlation import compute_harmonic_similarity
from voicebot.audio.samples import SAMPLE_RATE_HZ, SILENT_DB, Samples, compute_level_db

# Margins above the recent peak residual echo: MARGIN_DB for possible near-end speech, and
# DOUBLE_TALK_MARGIN_DB more for certain double talk.
MARGIN_DB = 4
DOUBLE_TALK_MARGIN_DB = 3
# Extra margin, which decreases to 0 as the residual history fills.
INITIAL_MARGIN_DB = 6
# Maximum decay rate of the residual echo estimate.
DECAY_DB_PER_FRAME = 1.0
# A residual this far above the filter's estimate indicates an echo path or volume change.
PATH_CHANGE_THRESHOLD_DB = 12
# The excess recorded for a frame whose residual is at the noise floor.
INAUDIBLE_DB = -23.0
_HISTORY_FRAMES = 200
_REVERB_TAIL_FRAMES = 200
_BYPASS_FRAMES = 40
# The first frames of playback calibrate the echo path, with barge-in disabled.
_CALIBRATION_FRAMES = 40
_MIN_CALIBRATION_SIMILARITY = 0.35
# An echo that triggers a false barge-in decays within this many frames after playback stops.
_BURST_FRAMES = 32
_MIN_BURST_SIMILARITY = 0.4
_BURST_DECAY_DB = 12
# Half-duplex mode mutes the input for this many frames after playback stops.
_HALF_DUPLEX_MUTE_FRAMES = 35
_MUTE_THRESHOLD_DB = 0.0


class AcousticEchoCanceller:
    def __init__(self, mode: str) -> None:
        self._mode = mode
        self._adaptive_filter = AdaptiveEchoFilter()
        self._canceller = EchoCanceller(SAMPLE_RATE_HZ)
        self._calibration_frames: list[tuple[Samples, Samples]] = []
        self._expected_db = SILENT_DB
        self._excess_history_db: deque[float] = deque(maxlen=_HISTORY_FRAMES)
        self._frames_since_played = _REVERB_TAIL_FRAMES
        self._bypass_frame_count = 0
        self._recent_frames: deque[tuple[Samples, Samples]] = deque(maxlen=2 * _BURST_FRAMES)
        self._burst_db = SILENT_DB
        self.was_echo = False  # the burst that just ended was echo

    def cancel_echo(
        self, input_frame: Samples, reference_frame: Samples, noise_db: float
    ) -> tuple[Samples, float]:
        """Return the AEC output for `input_frame`, and the maximum residual echo level in dB."""
        is_playing = np.count_nonzero(reference_frame) > 0
        self._frames_since_played = 0 if is_playing else self._frames_since_played + 1
        is_past_reverb_tail = self._frames_since_played > _REVERB_TAIL_FRAMES
        if self._mode == "off" or is_past_reverb_tail:
            self._expected_db = SILENT_DB
            return input_frame, SILENT_DB
        residual, suppressed, echo_ceiling_db = self._filter_frame(
            input_frame, reference_frame, noise_db
        )
        if self._mode == "half-duplex" and self._frames_since_played < _HALF_DUPLEX_MUTE_FRAMES:
            return suppressed, _MUTE_THRESHOLD_DB
        if len(self._calibration_frames) < _CALIBRATION_FRAMES and (
            self._calibration_frames or is_playing
        ):
            self._calibrate_echo_path(input_frame, reference_frame)
            return residual, _MUTE_THRESHOLD_DB
        is_double_talk = compute_level_db(residual) > echo_ceiling_db + DOUBLE_TALK_MARGIN_DB
        self._bypass_frame_count = (
            _BYPASS_FRAMES if is_double_talk else max(0, self._bypass_frame_count - 1)
        )
        self.was_echo = self._detect_echo_burst_end(residual, reference_frame, is_double_talk)
        if self.was_echo:
            self._reset_adaptation()
        return (residual if self._bypass_frame_count else suppressed), echo_ceiling_db

    def _detect_echo_burst_end(
        self, residual: Samples, reference_frame: Samples, is_double_talk: bool
    ) -> bool:
        """Return whether a burst that correlates with the reference ended along with playback.

        This is the false barge-in that follows an increase in speaker volume.
        """
        self._recent_frames.append((residual, reference_frame))
        level_db = compute_level_db(residual)
        if is_double_talk and self._frames_since_played == 0:
            self._burst_db = max(self._burst_db, level_db)
        elif self._frames_since_played > _BURST_FRAMES:
            self._burst_db = SILENT_DB
        if self._burst_db == SILENT_DB or self._frames_since_played == 0:
            return False
        if level_db > self._burst_db - _BURST_DECAY_DB:
            self._burst_db = max(self._burst_db, level_db)
            return False
        self._burst_db = SILENT_DB
        is_full = len(self._recent_frames) == self._recent_frames.maxlen
        return (
            is_full
            and compute_harmonic_similarity(*np.hstack(self._recent_frames)) > _MIN_BURST_SIMILARITY
        )

    def _reset_adaptation(self) -> None:
        self._adaptive_filter.reset_variance()
        self._excess_history_db = deque(
            [-INITIAL_MARGIN_DB] * _CALIBRATION_FRAMES, maxlen=_HISTORY_FRAMES
        )

    def _calibrate_echo_path(self, input_frame: Samples, reference_frame: Samples) -> None:
        """Collect calibration frames, and clear the echo path if they contain no echo.

        Otherwise near-end speech at the start of a call would be modelled as a loud echo.
        """
        self._calibration_frames.append((input_frame, reference_frame))
        if (
            len(self._calibration_frames) == _CALIBRATION_FRAMES
            and compute_harmonic_similarity(*np.hstack(self._calibration_frames))
            < _MIN_CALIBRATION_SIMILARITY
        ):
            self._adaptive_filter.clear_echo_path()
            self._expected_db = SILENT_DB
            # In a shorter history, 50 ms of an early barge-in would look like a path change.
            self._excess_history_db.extend([INAUDIBLE_DB] * _HISTORY_FRAMES)

    def _filter_frame(
        self, input_frame: Samples, reference_frame: Samples, noise_db: float
    ) -> tuple[Samples, Samples, float]:
        residual = self._adaptive_filter.subtract_echo(input_frame, reference_frame)
        suppressed = self._canceller.process(residual, reference_frame)
        predicted_db = 10 * math.log10(self._adaptive_filter.residual_echo_power + 1e-12)
        self._expected_db = max(predicted_db, self._expected_db - DECAY_DB_PER_FRAME)
        if self._expected_db <= SILENT_DB:
            return residual, suppressed, SILENT_DB
        if self._frames_since_played == 0:
            level_db = compute_level_db(residual)
            self._excess_history_db.append(
                level_db - self._expected_db if level_db > noise_db + 6 else INAUDIBLE_DB
            )
        return residual, suppressed, self._expected_db + self._estimate_excess_db() + MARGIN_DB

    def _estimate_excess_db(self) -> float:
        """Return the recent excess of the residual level over the filter's estimate, in dB."""
        # The 90th percentile excludes the few double-talk frames before playback stops.
        excess_db = (
            sorted(self._excess_history_db)[len(self._excess_history_db) * 9 // 10]
            if self._excess_history_db
            else 0.0
        )
        if excess_db > PATH_CHANGE_THRESHOLD_DB:
            self._reset_adaptation()
        return excess_db + INITIAL_MARGIN_DB * (1 - len(self._excess_history_db) / _HISTORY_FRAMES)
