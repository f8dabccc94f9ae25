"""Audio device enumeration and selection, and stream opening with sample rate fallback."""

import contextlib
import locale
import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyaudio

from voicebot.audio.samples import SAMPLE_RATE_HZ
from voicebot.common.errors import InputError, VoicebotError

Direction = Literal["input", "output"]
_DEVICE_LABELS = {"input": "microphone", "output": "speaker"}


class DeviceUnavailableError(VoicebotError):
    pass


@dataclass(frozen=True)
class Device:
    direction: Direction
    index: int
    name: str
    rate: int
    channels: int


@dataclass(frozen=True)
class Stream:
    device: Device
    rate: int
    channels: int
    block_size: int
    handle: pyaudio.Stream


def initialize_portaudio() -> pyaudio.PyAudio:
    """Return a new PortAudio instance.

    PortAudio enumerates devices only here, and only if every earlier instance was terminated.
    """
    try:
        return pyaudio.PyAudio()
    except OSError as error:
        raise DeviceUnavailableError(f"Cannot initialize PortAudio: {error}.") from error


def list_devices(system: pyaudio.PyAudio, direction: Direction) -> list[Device]:
    device_infos = (system.get_device_info_by_index(i) for i in range(system.get_device_count()))
    return [
        device for info in device_infos if (device := _parse_device_info(info, direction)).channels
    ]


def select_device(system: pyaudio.PyAudio, direction: Direction, selector: str) -> Device:
    """Return the device whose index or name matches `selector`, or the default if it is empty."""
    if not selector:
        try:
            return _parse_device_info(
                getattr(system, f"get_default_{direction}_device_info")(), direction
            )
        except OSError as error:
            raise DeviceUnavailableError(f"No {_DEVICE_LABELS[direction]} was found.") from error
    devices = list_devices(system, direction)
    exact_matches = [
        device
        for device in devices
        if selector.casefold() in (str(device.index), device.name.casefold())
    ]
    partial_matches = [
        device
        for device in devices
        if selector.casefold() in device.name.casefold() and not selector.isdigit()
    ]
    if not exact_matches + partial_matches:
        available = ", ".join(f"{device.index} ({device.name})" for device in devices) or "none"
        raise InputError(
            f'No {_DEVICE_LABELS[direction]} matches "{selector}". Available: {available}.'
        )
    return (exact_matches + partial_matches)[0]


def open_stream(
    system: pyaudio.PyAudio, device: Device, buffer_ms: int, callback: Callable[..., Any]
) -> Stream:
    """Open a stopped stream: mono at SAMPLE_RATE_HZ, or else in the device's native format."""
    last_error: Exception | None = None
    for rate, channels in [(SAMPLE_RATE_HZ, 1), (device.rate, 1), (device.rate, device.channels)]:
        block_size = rate * buffer_ms // 1000
        device_options = {device.direction: True, f"{device.direction}_device_index": device.index}
        try:
            handle = system.open(
                rate,
                channels,
                pyaudio.paFloat32,
                frames_per_buffer=block_size,
                stream_callback=callback,
                start=False,
                **device_options,
            )
        except (OSError, ValueError) as error:
            last_error = error
        else:
            return Stream(device, rate, channels, block_size, handle)
    raise DeviceUnavailableError(
        f'Cannot open the {_DEVICE_LABELS[device.direction]} "{device.name}": {last_error}.'
    )


def _parse_device_info(info: Any, direction: Direction) -> Device:
    channels = int(info[f"max{direction.title()}Channels"])
    name = _decode_device_name(info["name"])
    return Device(direction, info["index"], name, int(info["defaultSampleRate"]), channels)


def _decode_device_name(name: str | bytes) -> str:
    """Decode `name` as UTF-8. PyAudio tries the Windows code page first, and may return bytes."""
    if isinstance(name, bytes):
        return name.decode(errors="replace")
    try:
        return name.encode(locale.getpreferredencoding(do_setlocale=False)).decode()
    except UnicodeError:
        return name


@contextlib.contextmanager
def suppress_driver_stderr() -> Iterator[None]:
    """Redirect descriptor 2, where ALSA and JACK log, to null. Python's stderr is preserved."""
    original_streams = sys.stderr, sys.__stderr__
    sys.stderr.flush()
    with (
        os.fdopen(os.dup(2), "w", buffering=1, encoding="utf-8", errors="replace") as terminal,
        Path(os.devnull).open("w") as null_device,
    ):
        os.dup2(null_device.fileno(), 2)
        sys.stderr = sys.__stderr__ = terminal  # type: ignore[misc]  # Textual draws on __stderr__
        try:
            yield
        finally:
            os.dup2(terminal.fileno(), 2)
            sys.stderr, sys.__stderr__ = original_streams  # type: ignore[misc]
