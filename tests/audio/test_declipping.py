import numpy as np
import pytest

from voicebot.audio.declipping import declip_samples
from voicebot.audio.samples import compute_rms, make_silence


@pytest.mark.parametrize("name", ["question-1", "oakland", "yes"])
def test_declip_samples_restores_peaks_and_preserves_unclipped_samples(clips, name):
    speech = clips[name]
    clip_level = np.abs(speech).max() / 4
    clipped = speech.clip(-clip_level, clip_level)
    restored = declip_samples(clipped)
    assert compute_rms(restored - speech) < 0.6 * compute_rms(clipped - speech)
    is_unclipped = np.abs(speech) < 0.99 * clip_level
    assert restored[is_unclipped] == pytest.approx(speech[is_unclipped], abs=1e-5)


def test_declip_samples_returns_unclipped_input_unchanged(clips):
    for samples in (clips["oakland"], make_silence(500), make_silence(0)):
        assert declip_samples(samples) is samples
