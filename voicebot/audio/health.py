"""Detection of microphone input that is silent, too quiet or clipped."""

import numpy as np

from voicebot.audio.samples import Samples, compute_level_db

NO_SIGNAL_WARNING = (
    "The microphone gives pure silence. Unmute it; on macOS, allow your terminal in "
    "System Settings > Privacy & Security > Microphone."
)
LOW_LEVEL_WARNING = "The microphone is very quiet. Move closer, or raise its input volume."
CLIPPING_WARNING = "The microphone is clipping. Move back, or lower its input volume."

_NO_SIGNAL_FRAMES = 300
_VOICE_FRAMES = 60
_MIN_VOICE_LEVEL_DB = -42
_MAX_CLIPPED_FRACTION = 0.15


class MicrophoneMonitor:
    def __init__(self) -> None:
        self._zero_frame_count: int | None = 0  # None after the first nonzero frame
        self._voice_frame_stats: list[tuple[float, bool]] = []
        self._reported_warnings: set[str] = set()

    def check_frame(self, frame: Samples, is_voice: bool) -> str | None:
        """Return a warning the first time that each signal error is detected, otherwise None."""
        warning = self._detect_signal_error(frame, is_voice)
        if warning is None or warning in self._reported_warnings:
            return None
        self._reported_warnings.add(warning)
        return warning

    def _detect_signal_error(self, frame: Samples, is_voice: bool) -> str | None:
        if self._zero_frame_count is not None:
            self._zero_frame_count = None if frame.any() else self._zero_frame_count + 1
            return NO_SIGNAL_WARNING if self._zero_frame_count == _NO_SIGNAL_FRAMES else None
        if is_voice:
            self._voice_frame_stats.append(
                (compute_level_db(frame), bool(np.abs(frame).max() > 0.98))
            )
        if len(self._voice_frame_stats) < _VOICE_FRAMES:
            return None
        levels_db, clipping_flags = zip(*self._voice_frame_stats, strict=True)
        self._voice_frame_stats.clear()
        if np.mean(clipping_flags) > _MAX_CLIPPED_FRACTION:
            return CLIPPING_WARNING
        return LOW_LEVEL_WARNING if max(levels_db) < _MIN_VOICE_LEVEL_DB else None
