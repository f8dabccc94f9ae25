"""The `AudioTransport` of the local microphone and speaker."""

import time
from collections import deque

from voicebot.audio.devices import DeviceUnavailableError
from voicebot.audio.duplex_device import DuplexAudioDevice
from voicebot.audio.health import MicrophoneMonitor
from voicebot.audio.samples import FRAME_MS, Samples, make_silence
from voicebot.common.errors import VoicebotError
from voicebot.common.settings import AudioSettings
from voicebot.session.events import WarningEvent
from voicebot.session.transport import AudioFrame, PlayoutCounter, TransportInput

RECONNECT_INTERVAL_S = 2.0
_SILENT_FRAMES_PER_SLEEP = 3
_OVERFLOW_MESSAGE = (
    "The audio input overflowed under CPU load. If this recurs, increase audio.buffer_ms."
)


class LocalAudioTransport:
    """Without a device it delivers silence, and retries every `RECONNECT_INTERVAL_S`."""

    def __init__(self, settings: AudioSettings) -> None:
        """Open the devices. Input is buffered from now on."""
        self._settings = settings
        self._inputs: deque[TransportInput] = deque()
        self._playout_counter = PlayoutCounter()
        self._microphone_monitor = MicrophoneMonitor()
        self._last_input_frame = make_silence(FRAME_MS)
        self._next_reconnect_s = 0.0
        self._has_overflowed = self._is_closed = False
        self._device: DuplexAudioDevice | None = None
        try:
            self._device = DuplexAudioDevice(settings)
        except DeviceUnavailableError as error:
            self._handle_device_loss(error)

    @property
    def has_audio(self) -> bool:
        return self._device is not None

    @property
    def has_backlog(self) -> bool:
        device = self._device
        # Without a device, receive_input() paces the silence itself.
        return bool(self._inputs) or device is None or device.has_backlog

    @property
    def playout_position(self) -> int:
        return self._playout_counter.position

    def receive_input(self) -> TransportInput:
        while not self._inputs:
            if device := self._device:
                self._read_device(device)
            else:
                self._reconnect_or_wait()
        transport_input = self._inputs.popleft()
        if isinstance(transport_input, AudioFrame):
            self._playout_counter.advance_frame()
            self._last_input_frame = transport_input.input_frame
        return transport_input

    def play_samples(self, samples: Samples) -> None:
        self._playout_counter.enqueue_samples(len(samples))
        if device := self._device:
            device.play_samples(samples)

    def clear_buffer(self) -> None:
        self._playout_counter.clear_queue()
        if device := self._device:
            device.clear_buffer()

    def report_voice_activity(self, is_voice: bool) -> None:
        if not self.has_audio:
            return
        if message := self._microphone_monitor.check_frame(self._last_input_frame, is_voice):
            self._inputs.append(WarningEvent(message))

    def close(self) -> None:
        device, self._device, self._is_closed = self._device, None, True
        if device:
            device.close()

    def _read_device(self, device: DuplexAudioDevice) -> None:
        if device.overflow_count and not self._has_overflowed:
            self._has_overflowed = True
            self._inputs.append(WarningEvent(_OVERFLOW_MESSAGE))
        try:
            self._inputs.extend(AudioFrame(*frames) for frames in device.read())
        except DeviceUnavailableError as error:
            device.close()
            self._handle_device_loss(error)

    def _handle_device_loss(self, error: DeviceUnavailableError) -> None:
        self._device = None
        self._next_reconnect_s = time.monotonic() + RECONNECT_INTERVAL_S
        message = f"{error} Type instead, or connect a device and run `voicebot doctor`."
        self._inputs.append(WarningEvent(message))

    def _reconnect_or_wait(self) -> None:
        """Reopen the devices if a retry is due, and otherwise queue silence in real time."""
        if not self._is_closed and time.monotonic() >= self._next_reconnect_s:
            try:
                self._device = device = DuplexAudioDevice(self._settings)
            except VoicebotError:
                self._next_reconnect_s = time.monotonic() + RECONNECT_INTERVAL_S
            else:
                message = f'Audio reconnected to the input device "{device.input.device.name}".'
                self._inputs.append(WarningEvent(message))
                return
        time.sleep(_SILENT_FRAMES_PER_SLEEP * FRAME_MS / 1000)
        silence = make_silence(FRAME_MS)
        self._inputs.extend([AudioFrame(silence, silence)] * _SILENT_FRAMES_PER_SLEEP)
