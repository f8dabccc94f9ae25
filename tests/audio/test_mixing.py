import numpy as np
import pytest

from voicebot.audio.files import read_audio, stream_array
from voicebot.audio.samples import SAMPLE_RATE_HZ, compute_rms, make_silence
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.transports.offline_runner import OfflineSessionRunner

SPEECH = np.concatenate(
    [make_silence(1500), read_audio(ASSETS_DIRECTORY / "calls/airport/2.wav"), make_silence(1500)]
)
WHITE_NOISE = np.random.default_rng(0).normal(0, 2 * compute_rms(SPEECH), len(SPEECH))
HUM = 0.3 * np.sin(2 * np.pi * 60 * np.arange(len(SPEECH)) / SAMPLE_RATE_HZ)
IMPULSES = 3 * WHITE_NOISE * np.exp(-(np.arange(len(SPEECH)) % 4000) / 500)


def downmix_channels(*channels):
    return np.concatenate(
        list(stream_array(np.column_stack(channels).astype(np.float32), SAMPLE_RATE_HZ))
    )


def test_to_mono_preserves_normal_recording():
    assert np.array_equal(downmix_channels(SPEECH), SPEECH)
    assert np.allclose(downmix_channels(SPEECH, 0.8 * SPEECH), 0.9 * SPEECH)


@pytest.mark.parametrize(
    "non_speech", [0 * HUM, WHITE_NOISE, HUM, IMPULSES, 0 * HUM + 0.3], ids=range(5)
)
def test_to_mono_excludes_non_speech_channel(non_speech):
    assert np.array_equal(downmix_channels(non_speech, SPEECH), SPEECH)


def test_to_mono_mixes_speech_from_both_channels():
    delayed_speech = np.roll(SPEECH, 3 * SAMPLE_RATE_HZ // 2)
    assert np.allclose(
        np.abs(downmix_channels(SPEECH, delayed_speech)), np.abs(SPEECH + delayed_speech) / 2
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "samples",
    [SPEECH / 100, SPEECH / 1000, (SPEECH * 10).clip(-1, 1), SPEECH * 32768, SPEECH / 20 + 0.1],
    ids=["-40 dB", "-60 dB", "clipped", "integer scale", "offset"],
)
def test_to_mono_normalizes_extreme_levels_for_recognition(
    default_bot, default_settings, fixed_now, samples
):
    runner = OfflineSessionRunner(default_settings, default_bot[1], lambda: fixed_now)
    runner.call_session.start_call()
    [turn] = runner.send_utterance([downmix_channels(samples[SAMPLE_RATE_HZ:-SAMPLE_RATE_HZ])])
    assert turn.to_json()["slots"]["destination"] == "Airport"
