"""Conversion of audio arguments into streams of mono 16 kHz sample blocks."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from voicebot.api.plugins import is_finite_number, make_argument_error
from voicebot.audio.files import find_calls, stream_array, stream_audio
from voicebot.audio.samples import Samples
from voicebot.common.errors import InputError

Audio = str | PathLike[str] | ArrayLike

# The zero offset and the full-scale amplitude of each integer sample type.
_INTEGER_SCALES = {
    "uint8": (2**7, 2**7),
    "int8": (0, 2**7),
    "int16": (0, 2**15),
    "int32": (0, 2**31),
}
# Float samples may exceed 1, but larger values than this are unscaled integers.
_MAX_FLOAT_AMPLITUDE = 16


def open_audio_streams(audio: Audio, rate: float | None) -> list[Iterator[Samples]]:
    """Return one stream for a file or an array, or one per audio file of a directory."""
    if isinstance(audio, str | PathLike):
        if rate is not None:
            raise InputError(f"rate={rate!r} applies only to an array. Omit `rate` for a file.")
        return [stream_audio(file) for file in find_calls([Path(audio).expanduser()])[0]]
    samples = _convert_to_float_samples(audio)
    if rate is None or not is_finite_number(rate):
        raise make_argument_error("An array's `rate`", "a sample rate in Hz, such as 44100", rate)
    return [stream_array(samples, round(rate))]


def _convert_to_float_samples(audio: ArrayLike) -> Samples:
    """Return `audio` as scaled float32 samples of shape (frames, channels)."""
    try:
        array = np.asarray(audio)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot convert `audio` to a NumPy array: {error}") from error
    if array.ndim == 0:
        raise make_argument_error(
            "`audio`", "a path or an array (for raw bytes, see numpy.frombuffer)", audio
        )
    if array.dtype.kind != "f" and array.dtype.name not in _INTEGER_SCALES:
        raise make_argument_error(
            "The sample type", f"floats, {', '.join(_INTEGER_SCALES)}", array.dtype.name
        )
    if array.ndim == 1:
        array = array[:, None]
    if array.ndim > 2 or array.size == 0:
        shapes = "(frames,), (frames, channels) or (channels, frames)"
        raise make_argument_error("The array's shape", shapes, np.shape(audio))
    offset, full_scale = _INTEGER_SCALES.get(array.dtype.name, (0, 1))
    samples = array.astype(np.float32)
    samples -= offset
    samples /= full_scale
    if not (peak := np.abs(samples).max()) <= _MAX_FLOAT_AMPLITUDE:
        raise InputError(f"The peak amplitude is {peak:g}. Pass floats from -1 to 1, or integers.")
    return samples if len(samples) >= samples.shape[1] else samples.T
