import numpy as np
import pytest

from voicebot.audio.files import read_audio
from voicebot.audio.samples import Framer, make_silence
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.settings import load_settings
from voicebot.doctor.audio_checks import evaluate_echo, evaluate_input_level

SPEECH = np.concatenate(
    [make_silence(100), read_audio(ASSETS_DIRECTORY / "calls/next-bus/1.wav"), make_silence(900)]
)
NEAR_END_SPEECH = np.resize(
    np.concatenate([make_silence(900), read_audio(ASSETS_DIRECTORY / "calls/airport/2.wav")]),
    len(SPEECH),
)
NOISE = np.random.default_rng(0).normal(0, 0.001, len(SPEECH)).astype(np.float32)
ECHO = 0.3 * np.roll(SPEECH, 1200)


def make_frame_pairs(input_samples, reference_samples=0 * SPEECH):
    input_frames = Framer().split_frames(np.clip(input_samples, -1, 1))
    reference_frames = Framer().split_frames(np.resize(reference_samples, len(input_samples)))
    return list(zip(input_frames, reference_frames, strict=True))


@pytest.mark.parametrize(
    ("input_samples", "mode", "status", "expected_text"),
    [
        (NOISE, "cancel", "ok", "No echo detected"),
        (NOISE + ECHO, "cancel", "ok", "Echo detected"),
        (NOISE + ECHO, "half-duplex", "ok", "Echo detected"),
        (NOISE + ECHO, "off", "broken", 'Set audio.echo to "cancel"'),
        (NOISE + NEAR_END_SPEECH, "cancel", "warning", "Background sound"),
    ],
    ids=["headset", "cancelled", "half-duplex", "not cancelled", "near-end speech"],
)
def test_evaluate_echo_omits_unnecessary_half_duplex_remedy(
    input_samples, mode, status, expected_text
):
    result = evaluate_echo(
        make_frame_pairs(input_samples, SPEECH), load_settings(overrides={"audio.echo": mode})
    )
    assert result.status == status
    assert expected_text in result.detail + result.remedy
    assert "--half-duplex" not in result.remedy


def test_evaluate_echo_recommends_half_duplex_for_long_echo_delay():
    result = evaluate_echo(
        make_frame_pairs(NOISE + np.roll(SPEECH, 10_400), SPEECH), load_settings()
    )
    assert result.status == "broken"
    assert "--half-duplex" in result.remedy


@pytest.mark.parametrize(
    ("input_samples", "status", "expected_text"),
    [
        (NOISE + SPEECH, "ok", "noise floor at -6"),
        (make_silence(4000), "broken", "pure silence"),
        ((NOISE + SPEECH) / 100, "warning", "very quiet"),
        (NOISE + SPEECH * 30, "warning", "clipping"),
        (NOISE, "warning", "No speech"),
        (NOISE * 50, "warning", "The noise floor is high"),
    ],
    ids=["good", "zeros", "quiet", "clipping", "no speech", "noisy"],
)
def test_evaluate_input_level_classifies_signal(input_samples, status, expected_text):
    result = evaluate_input_level(make_frame_pairs(input_samples), load_settings())
    assert result.status == status
    assert expected_text in result.detail
    assert bool(result.remedy) == (status != "ok")
