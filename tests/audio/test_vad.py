from unittest.mock import Mock

import numpy as np
import pytest

from voicebot.audio import vad
from voicebot.audio.samples import SAMPLE_RATE_HZ, Framer, make_silence, scale_to_rms
from voicebot.transports.offline_runner import OfflineSessionRunner


@pytest.mark.slow
@pytest.mark.parametrize("interrupts_prompt", [False, True])
def test_vad_detects_speech_after_loud_noise(
    default_bot, default_settings, fixed_now, clips, interrupts_prompt
):
    """Check speech that follows a noise loud and long enough to raise the noise floor above it."""
    rng = np.random.default_rng(0)
    hum = scale_to_rms(
        np.sin(np.arange(5 * SAMPLE_RATE_HZ, dtype=np.float32) * (2 * np.pi * 60 / SAMPLE_RATE_HZ)),
        0.1,
    )
    speech = scale_to_rms(clips["oakland"], 0.03)
    samples = np.concatenate([hum, make_silence(500), speech, make_silence(300)])
    samples += rng.normal(0, 1e-3, len(samples)).astype(np.float32)
    runner = OfflineSessionRunner(default_settings, default_bot[1], lambda: fixed_now)
    runner.call_session.start_call()
    if interrupts_prompt:
        runner.wait_until_idle()
        runner.feed_audio([samples[: 4 * SAMPLE_RATE_HZ]])
        runner.call_session.start_call()
        runner.feed_audio([samples[4 * SAMPLE_RATE_HZ :]])
        runner.wait_until_idle()
    else:
        runner.send_utterance([samples])
    turn = runner.turns[-1].to_json()
    assert turn["slots"]["origin"] == "Oakland"
    assert turn["user"]["barge_in"] == interrupts_prompt


@pytest.mark.parametrize("name", ["yes", "oakland", "question-1"])
def test_vad_batches_silero_in_silence_without_changing_results(clips, monkeypatch, name):
    samples = np.concatenate([make_silence(10_000), clips[name]])
    samples += np.random.default_rng(0).normal(0, 1e-3, len(samples)).astype(np.float32)
    model = Mock(wraps=vad.load_silero_model())
    monkeypatch.setattr(vad, "load_silero_model", lambda: model)

    def run_detector():
        model.reset_mock()
        detector = vad.VoiceActivityDetector()
        results = [detector.detect_speech(frame) for frame in Framer().split_frames(samples)]
        return results, model.run.call_count

    batched_results, batched_run_count = run_detector()
    monkeypatch.setattr(vad.SileroVad, "_BATCH_CHUNKS", 1)
    results, run_count = run_detector()
    assert any(result.is_voice for result in results)
    assert batched_results == results
    assert batched_run_count < run_count / 2
