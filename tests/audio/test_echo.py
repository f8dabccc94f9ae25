"""The echo canceller's estimate of the residual echo level."""

import numpy as np
import pytest

from voicebot.audio.echo import AcousticEchoCanceller
from voicebot.audio.samples import SAMPLES_PER_FRAME, Framer, scale_to_rms, trim_silence

NOISE_DB, CALLER_DB = -60, -20


@pytest.mark.parametrize("onset_frame", [10, 20, 30, 40])
def test_cancel_echo_keeps_ceiling_below_caller_who_interrupts_calibration(clips, onset_frame):
    playback_frame_count = 50  # the barge-in stops playback 100 ms after the calibration
    reference_frames = Framer().split_frames(trim_silence(clips["question-1"]))
    rng = np.random.default_rng(0)
    canceller = AcousticEchoCanceller("cancel")
    for index, reference_frame in enumerate(reference_frames[:playback_frame_count]):
        level_db = CALLER_DB if index >= onset_frame else NOISE_DB
        input_frame = rng.standard_normal(SAMPLES_PER_FRAME, np.float32)
        input_frame = scale_to_rms(input_frame, 10 ** (level_db / 20))
        _, ceiling_db = canceller.cancel_echo(input_frame, reference_frame, NOISE_DB)
    assert ceiling_db < CALLER_DB - 15
