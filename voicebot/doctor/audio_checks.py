"""Microphone and speaker checks, using the same streams and audio front end as a call."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from voicebot.audio import health
from voicebot.audio.devices import (
    DeviceUnavailableError,
    Direction,
    initialize_portaudio,
    list_devices,
    select_device,
)
from voicebot.audio.duplex_device import DuplexAudioDevice
from voicebot.audio.samples import SAMPLES_PER_FRAME, Samples, compute_level_db, make_silence
from voicebot.common.settings import Settings
from voicebot.doctor.result import (
    CheckResult,
    make_failure_result,
    make_ok_result,
    make_warning_result,
)
from voicebot.session.front_end import AudioFrontEnd

FramePairs = Sequence[tuple[Samples, Samples]]  # (input frame, reference frame)

_TAIL_FRAMES = 70
_CAPTURE_FRAMES = 400
_MIN_VOICE_FRAMES = 20
_MAX_NOISE_FLOOR_DB = -35
# Minimum correlation of the input and reference envelopes for the input to count as echo.
_MIN_ECHO_CORRELATION = 0.6


class AudioChecks:
    def __init__(self, settings: Settings, show_instruction: Callable[[str], None]) -> None:
        self._settings, self._show_instruction = settings, show_instruction
        self._available_directions: list[Direction] = []
        self._prompt_frames: FramePairs = ()

    def check_device(self, direction: Direction) -> CheckResult:
        system, devices = initialize_portaudio(), []
        try:
            devices = [
                f"{device.index} {device.name}" for device in list_devices(system, direction)
            ]
            selector = getattr(self._settings.audio, f"{direction}_device")
            selected = select_device(system, direction, selector)
        except DeviceUnavailableError as error:
            remedy = f"Select one with --{direction}-device: {', '.join(devices)}."
            return make_failure_result(
                str(error), remedy if devices else "Connect one. Text input works without it."
            )
        finally:
            system.terminate()
        self._available_directions.append(direction)
        selected_label = f"{selected.index} {selected.name}"
        other_labels = [
            f"{name} (--{direction}-device {name.split()[0]})"
            for name in devices
            if name != selected_label
        ]
        return make_ok_result("\n".join([f"{selected_label} (in use)", *other_labels]))

    def check_streams(self, speech: Samples | None) -> CheckResult | None:
        if len(self._available_directions) < 2:
            return None
        self._show_instruction("Keep quiet while the bot speaks.")
        speech = make_silence(1000) if speech is None else speech
        with closing(DuplexAudioDevice(self._settings.audio)) as device:
            device.play_samples(speech)
            self._prompt_frames = list(
                islice(_iter_frames(device), len(speech) // SAMPLES_PER_FRAME + _TAIL_FRAMES)
            )
        if device.overflow_count:
            return make_warning_result(
                f"The input buffer overflowed {device.overflow_count} time(s).",
                "Reduce the CPU load, or increase audio.buffer_ms.",
            )
        return make_ok_result(
            f"{device.input.rate} Hz in, {device.output.rate} Hz out, no overflows"
        )

    def check_echo(self) -> CheckResult | None:
        has_reference = any(reference_frame.any() for _, reference_frame in self._prompt_frames)
        return evaluate_echo(self._prompt_frames, self._settings) if has_reference else None

    def check_input_level(self) -> CheckResult | None:
        if not self._prompt_frames:
            return None
        self._show_instruction("Now say a few words.")
        with closing(DuplexAudioDevice(self._settings.audio)) as device:
            return evaluate_input_level(
                list(islice(_iter_frames(device), _CAPTURE_FRAMES)), self._settings
            )


def evaluate_echo(frames: FramePairs, settings: Settings) -> CheckResult:
    """Check whether the echo of a prompt in `frames` would trigger a false barge-in."""
    has_echo = _compute_envelope_correlation(frames) > _MIN_ECHO_CORRELATION
    if not _is_interrupted(frames, settings):
        if has_echo:
            return make_ok_result("Echo detected. It triggers no barge-in.")
        return make_ok_result("No echo detected. If the prompt was inaudible, raise the volume.")
    if not has_echo:
        return make_warning_result(
            "Background sound would trigger a barge-in.", "Retry in a quiet room."
        )
    aec_settings = settings.audio.model_copy(update={"echo": "cancel"})
    if _is_interrupted(frames, settings.model_copy(update={"audio": aec_settings})):
        remedy = "Lower the volume, wear a headset, or talk with --half-duplex."
    else:
        remedy = 'Set audio.echo to "cancel".'
    return make_failure_result("Echo would trigger a false barge-in.", remedy)


def evaluate_input_level(frames: FramePairs, settings: Settings) -> CheckResult:
    front_end, monitor = AudioFrontEnd(settings), health.MicrophoneMonitor()
    voice_db = []
    for input_frame, reference_frame in frames:
        is_voice = front_end.process_frame(input_frame, reference_frame)[1].is_voice
        voice_db += [compute_level_db(input_frame)] * is_voice
        if warning := monitor.check_frame(input_frame, is_voice):
            cause, remedy = warning.split(". ", 1)
            is_fatal = warning == health.NO_SIGNAL_WARNING
            make_result = make_failure_result if is_fatal else make_warning_result
            return make_result(f"{cause}.", remedy)
    noise_floor_db = np.percentile([compute_level_db(input_frame) for input_frame, _ in frames], 10)
    if noise_floor_db > _MAX_NOISE_FLOOR_DB:
        return make_warning_result(
            f"The noise floor is high: {noise_floor_db:.0f} dB.", "Use a headset or a quieter room."
        )
    if len(voice_db) < _MIN_VOICE_FRAMES:
        remedy = "If you spoke, raise the input volume, or choose another --input-device."
        return make_warning_result(
            f"No speech detected. The noise floor is at {noise_floor_db:.0f} dB.", remedy
        )
    return make_ok_result(
        f"speech at {np.median(voice_db):.0f} dB, noise floor at {noise_floor_db:.0f} dB"
    )


def _iter_frames(device: DuplexAudioDevice) -> Iterator[tuple[Samples, Samples]]:
    while True:
        yield from device.read()


def _is_interrupted(frames: FramePairs, settings: Settings) -> bool:
    front_end = AudioFrontEnd(settings)
    return any(
        front_end.process_frame(input_frame, reference_frame)[1].is_speech_start
        for input_frame, reference_frame in frames
    )


def _compute_envelope_correlation(frames: FramePairs) -> float:
    """Return the maximum correlation of the input and reference envelopes over all delays."""
    input_envelope, reference_envelope = np.array(frames).std(axis=2).T
    if not (input_envelope.std() and reference_envelope.std()):
        return 0.0
    delays = range(_TAIL_FRAMES)
    return max(
        float(np.corrcoef(np.roll(reference_envelope, delay), input_envelope)[0, 1])
        for delay in delays
    )
