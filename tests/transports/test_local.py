"""`LocalAudioTransport` with a fake audio device."""

from types import SimpleNamespace

import numpy as np
import pytest

from voicebot.audio.devices import DeviceUnavailableError
from voicebot.audio.health import NO_SIGNAL_WARNING
from voicebot.audio.samples import FRAME_MS, make_silence
from voicebot.session.events import WarningEvent
from voicebot.session.transport import AudioFrame
from voicebot.transports import local


class FakeDevice:
    """Delivers blocks of three silent frames while `is_connected`."""

    def __init__(self):
        self.is_connected, self.overflow_count = True, 0
        self.input = SimpleNamespace(device=SimpleNamespace(name="Headset"))
        self.play_samples = self.clear_buffer = lambda *_: None
        self.close = lambda: None
        self.has_backlog = False

    def open_device(self, _settings=None):
        if not self.is_connected:
            raise DeviceUnavailableError("The device is disconnected.")
        return self

    def read(self):
        self.open_device()
        return [(make_silence(FRAME_MS), make_silence(FRAME_MS))] * 3


@pytest.fixture
def device(monkeypatch):
    device = FakeDevice()
    monkeypatch.setattr(local, "DuplexAudioDevice", device.open_device)
    monkeypatch.setattr(local, "RECONNECT_INTERVAL_S", 0)
    return device


@pytest.fixture
def transport(device, default_settings):
    return local.LocalAudioTransport(default_settings.audio)


def receive_warnings(transport, input_count):
    messages = []
    for _ in range(input_count):
        if isinstance(transport_input := transport.receive_input(), WarningEvent):
            messages.append(transport_input.message)
        else:
            transport.report_voice_activity(False)
    return messages


def test_playout_position_advances_per_frame_not_per_block(transport):
    transport.play_samples(np.ones(1000, np.float32))
    transport.receive_input()
    assert transport.playout_position == 160


def test_transport_delivers_silence_until_device_reconnects(transport, device):
    device.is_connected = False
    assert "Type instead" in transport.receive_input().message
    assert isinstance(transport.receive_input(), AudioFrame)
    assert not transport.has_audio
    device.is_connected = True
    [message] = receive_warnings(transport, 5)
    assert "Headset" in message
    assert transport.has_audio


def test_transport_does_not_reconnect_after_close(transport):
    transport.close()
    assert receive_warnings(transport, 3) == []
    assert not transport.has_audio


def test_transport_reports_overflow_and_silent_input_once(transport, device):
    device.overflow_count = 1
    overflow_message, level_message = receive_warnings(transport, 1000)
    assert "audio.buffer_ms" in overflow_message
    assert level_message == NO_SIGNAL_WARNING


def test_transport_reports_backlog_until_block_is_consumed(transport):
    backlog_flags = []
    for _ in range(3):
        transport.receive_input()
        backlog_flags.append(transport.has_backlog)
    assert backlog_flags == [True, True, False]
