"""Phrase-by-phrase playback of a reply, tracked by the transport's playout position."""

from voicebot.audio.samples import SAMPLES_PER_FRAME, Samples
from voicebot.session.transport import AudioTransport

FRAMES_BETWEEN_PHRASES = 25
# A phrase counts as played once no more than this many frames remain.
_MAX_UNPLAYED_TAIL_FRAMES = 12


class Playback:
    def __init__(self, transport: AudioTransport, phrase_count: int = 0) -> None:
        self._transport = transport
        self._phrase_audio: list[Samples | None] = [None] * phrase_count
        self._next_phrase_index = 0
        self._phrase_end_position = 0
        self._remaining_frames = 0  # of the current phrase
        self._gap_frames = FRAMES_BETWEEN_PHRASES  # since the end of the last phrase
        self._is_paused = False

    @property
    def is_speaking(self) -> bool:
        return not self._is_paused and (self._has_next_phrase or self._remaining_frames > 0)

    @property
    def played_phrase_count(self) -> int | None:
        """The count of phrases played, or None if playback has finished."""
        count = self._next_phrase_index - (self._remaining_frames > _MAX_UNPLAYED_TAIL_FRAMES)
        return count if count < len(self._phrase_audio) else None

    @property
    def _has_next_phrase(self) -> bool:
        return self._next_phrase_index < len(self._phrase_audio)

    def set_phrase_audio(self, index: int, samples: Samples) -> None:
        self._phrase_audio[index] = samples

    def advance_frame(self) -> None:
        """Update the progress, and start the next phrase if it is due and synthesized."""
        if not self.is_speaking:
            return
        if self._remaining_frames > 0:
            self._update_remaining_frames()
            return
        self._gap_frames += 1
        samples = self._phrase_audio[self._next_phrase_index]
        if self._gap_frames >= FRAMES_BETWEEN_PHRASES and samples is not None:
            self._phrase_end_position = self._transport.playout_position + len(samples)
            self._transport.play_samples(samples)
            self._next_phrase_index += 1
            self._gap_frames = 0
            self._update_remaining_frames()

    def pause(self) -> None:
        """Stop the output. `resume` restarts an interrupted phrase from its beginning."""
        self._transport.clear_buffer()
        played_count = self.played_phrase_count
        self._next_phrase_index = len(self._phrase_audio) if played_count is None else played_count
        self._remaining_frames, self._gap_frames = 0, FRAMES_BETWEEN_PHRASES
        self._is_paused = True

    def resume(self) -> None:
        self._is_paused = False

    def _update_remaining_frames(self) -> None:
        remaining_samples = self._phrase_end_position - self._transport.playout_position
        self._remaining_frames = max(0, remaining_samples // SAMPLES_PER_FRAME)
