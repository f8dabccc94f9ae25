import locale
import sys
from types import SimpleNamespace

import numpy as np
import pyaudio
import pytest

from tests.support.room import AudioLoopback
from voicebot.audio.devices import DeviceUnavailableError, list_devices
from voicebot.audio.duplex_device import DuplexAudioDevice, ReferenceBuffer
from voicebot.audio.health import CLIPPING_WARNING, LOW_LEVEL_WARNING, MicrophoneMonitor
from voicebot.audio.mixing import DcOffsetFilter
from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME
from voicebot.common.errors import InputError
from voicebot.common.settings import load_settings

TONE = (0.3 * np.sin(2 * np.pi * 440 * np.arange(SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ)).astype(
    np.float32
)


@pytest.mark.skipif(sys.platform != "linux", reason="PortAudio must use PulseAudio")
@pytest.mark.slow
def test_duplex_device_falls_back_to_native_stereo_format(monkeypatch):
    real_open = pyaudio.PyAudio.open

    def open_native_format_only(system, rate, channels, *args, **options):
        if rate == SAMPLE_RATE_HZ or channels == 1:
            raise OSError(-9997, "Invalid sample rate")
        return real_open(system, rate, channels, *args, **options)

    with AudioLoopback():
        monkeypatch.setattr(pyaudio.PyAudio, "open", open_native_format_only)
        device = DuplexAudioDevice(load_settings().audio)
        device.play_samples(TONE)
        frames = []
        while len(frames) < 200:
            frames += device.read()
        device.close()
    assert device.input.rate != SAMPLE_RATE_HZ
    for channel in np.hstack(frames):
        peak_hz = np.abs(np.fft.rfft(channel)).argmax() * SAMPLE_RATE_HZ / len(channel)
        assert peak_hz == pytest.approx(440, abs=3)


def test_duplex_device_rejects_unknown_device_name():
    with pytest.raises(InputError, match='No microphone matches "Gramophone"'):
        DuplexAudioDevice(load_settings(overrides={"audio.input_device": "Gramophone"}).audio)


@pytest.mark.skipif(sys.platform != "linux", reason="PortAudio must use PulseAudio")
def test_close_terminates_portaudio_once(monkeypatch):
    terminated, terminate = [], pyaudio.PyAudio.terminate
    with AudioLoopback(), monkeypatch.context() as patch:
        patch.setattr(
            pyaudio.PyAudio, "terminate", lambda system: terminated.append(terminate(system))
        )
        device = DuplexAudioDevice(load_settings().audio)
        device.close()
        device.close()
        device._close_thread.join()
    assert len(terminated) == 1


def test_duplex_device_reports_portaudio_initialization_error(monkeypatch):
    def raise_host_error():
        raise OSError(-9999, "Unanticipated host error")

    monkeypatch.setattr(pyaudio, "PyAudio", raise_host_error)
    with pytest.raises(DeviceUnavailableError, match="host error"):
        DuplexAudioDevice(load_settings().audio)


@pytest.mark.parametrize("raw_name", ["KopfhÃ¶rer", "Kopfhörer", "Kopfhörer".encode()])
def test_list_devices_decodes_windows_device_name(monkeypatch, raw_name):
    monkeypatch.setattr(locale, "getpreferredencoding", lambda do_setlocale: "cp1252")
    info = {"index": 0, "name": raw_name, "defaultSampleRate": 48e3, "maxOutputChannels": 2}
    system = SimpleNamespace(get_device_count=lambda: 1, get_device_info_by_index=lambda _: info)
    assert [device.name for device in list_devices(system, "output")] == ["Kopfhörer"]


@pytest.mark.parametrize(("offset", "max_error"), [(0, 0), (0.1, 0.002)])
def test_dc_offset_filter_changes_only_input_with_offset(clips, offset, max_error):
    speech = clips["question-1"][: 200 * SAMPLES_PER_FRAME]
    dc_filter = DcOffsetFilter(SAMPLE_RATE_HZ)
    filtered = np.hstack(
        [dc_filter.remove_offset(block + offset) for block in speech.reshape(-1, SAMPLES_PER_FRAME)]
    )
    assert np.abs(filtered - speech)[SAMPLE_RATE_HZ:].max() <= max_error


def measure_reference_lags(push_counts):
    """Return each frame's lag and the final backlog, pushing `push_counts[i]` before pop `i`."""
    reference, pushed_count, popped_values = ReferenceBuffer(), 0, []
    for count in push_counts:
        reference.push_frames(
            [np.full(SAMPLES_PER_FRAME, pushed_count + n + 1, np.float32) for n in range(count)]
        )
        pushed_count += count
        popped_values.append(reference.pop_frame(is_current=True)[0])
    return [
        index - value for index, value in enumerate(popped_values) if value
    ], pushed_count - popped_values[-1]


def test_reference_buffer_absorbs_jitter():
    frame_lags, _ = measure_reference_lags([2] + [1, 0, 0, 3, 1, 1, 1, 1] * 40)
    assert len(set(frame_lags)) == 1


@pytest.mark.parametrize("drift", [[30], [0] * 30])
def test_reference_buffer_corrects_persistent_drift(drift):
    _, backlog = measure_reference_lags([2] + [1] * 20 + drift + [1] * 150)
    assert backlog == 1


@pytest.mark.parametrize(
    ("gain", "expected_warnings"), [(0.01, [LOW_LEVEL_WARNING]), (1, []), (10, [CLIPPING_WARNING])]
)
def test_microphone_monitor_reports_level_warning_once(gain, expected_warnings):
    monitor, frame = MicrophoneMonitor(), np.clip(TONE[:SAMPLES_PER_FRAME] * gain, -1, 1)
    results = [monitor.check_frame(frame, is_voice=True) for _ in range(500)]
    assert list(filter(None, results)) == expected_warnings
