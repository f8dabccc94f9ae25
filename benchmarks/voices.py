"""Synthesis of clips in the simulated callers' voices. A | in a text marks a hesitation."""

from functools import cache

import numpy as np

from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples, make_silence
from voicebot.common.model_cache import get_model_directory
from voicebot.simulation.voices import CallerVoice

_MAX_SYNTHESIS_ATTEMPTS = 12
_load_voice = cache(CallerVoice)


def synthesize_clip(text: str, voice: str, pause_ms: int = 700) -> Samples:
    parts = [_synthesize_with_retries(part.strip(), voice) for part in text.split("|")]
    return np.concatenate(
        [segment for part in parts for segment in (part, make_silence(pause_ms))][:-1]
    )


def can_synthesize(text: str, voice: str) -> bool:
    """Return False if every synthesis attempt for some part of `text` is implausibly long."""
    parts = [part.strip() for part in text.split("|")]
    return not any(_is_too_long(_synthesize_with_retries(part, voice), part) for part in parts)


def _is_too_long(clip: Samples, text: str) -> bool:
    return len(clip) > SAMPLE_RATE_HZ * (0.45 + 0.075 * len(text))


def _synthesize_with_retries(text: str, voice: str) -> Samples:
    """Return the shortest of the attempts, retrying while the clip is too long for `text`.

    For an input of one or two words, Piper often appends spurious speech.
    """
    caller_voice = _load_voice(voice, get_model_directory() / "takes")
    clips = []
    for attempt_index in range(_MAX_SYNTHESIS_ATTEMPTS):
        clips.append(caller_voice.load_or_synthesize_clip(text, attempt_index))
        if not _is_too_long(clips[-1], text):
            break
    return min(clips, key=len)
