"""`train policy`, `evaluate policy`, `evaluate calls` and the `policy` group."""

import json

import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

from tests.study.helpers import NOW, send_text_lines
from voicebot.audio.samples import SAMPLE_RATE_HZ, compute_rms
from voicebot.cli.app import app
from voicebot.common.errors import InputError
from voicebot.common.settings import load_settings
from voicebot.domains.bus.features import FEATURE_SPACE
from voicebot.domains.bus.policies import load_policy
from voicebot.evaluation.spoken_calls import load_background_noise
from voicebot.policy.files import save_policy
from voicebot.policy.linear import LinearPolicy
from voicebot.recording.recorder import Recorder
from voicebot.session.call_session import SessionOptions
from voicebot.simulation.voices import SPEECH_RMS
from voicebot.training.policy.conversion import convert_to_policy, create_network
from voicebot.training.policy.online.latest_checkpoint import load_or_create_checkpoint
from voicebot.transports.offline_runner import OfflineSessionRunner

# A random greedy network may favour giving the trip, and then beats the random policy untrained.
# This seed's does not, so the test of training fails if nothing is learned.
SEED = 1


@pytest.fixture
def run_command(tmp_path):
    (config := tmp_path / "quick.toml").write_text("[learning]\ncheck_calls = 10\n")

    def invoke_command(*arguments):
        options = ["--data-dir", tmp_path, "--config", config]
        return CliRunner().invoke(app, map(str, [*arguments, *options]), catch_exceptions=False)

    return invoke_command


def is_better_than_random(run_command, policy):
    """Return whether `policy` beats the random policy in turns and reward, at 90% success.

    The action mask alone yields about 99% success, so success does not separate them.
    """
    scores, random_scores = (
        json.loads(
            run_command("evaluate", "policy", "--calls", 100, "--policy", name, "--json").stdout
        )
        for name in (policy, "random")
    )
    return (
        scores["success"] >= 0.9
        and scores["turns"] < 0.85 * random_scores["turns"]
        and scores["reward"] > random_scores["reward"]
    )


@pytest.mark.parametrize(("learner", "call_count"), [("hcn", 40), ("gp-sarsa", 200)])
@pytest.mark.slow
def test_trained_policy_outperforms_random_policy(run_command, learner, call_count):
    options = ["--calls", call_count, "--learner", learner, "--seed", SEED, "--json"]
    result = run_command("train", "policy", *options)
    assert is_better_than_random(run_command, json.loads(result.stdout)["model"])


@pytest.mark.parametrize("learner", ["hcn", "gp-sarsa"])
@pytest.mark.slow
def test_untrained_policy_does_not_outperform_random_policy(run_command, learner, tmp_path):
    if learner == "hcn":
        policy = convert_to_policy(create_network(FEATURE_SPACE, SEED), FEATURE_SPACE)
    else:
        shape = len(FEATURE_SPACE.actions), len(FEATURE_SPACE.context_features)
        policy = LinearPolicy.from_weights(np.zeros(shape, np.float32), FEATURE_SPACE)
    save_policy(policy, tmp_path / "untrained")
    assert not is_better_than_random(run_command, tmp_path / "untrained")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train policy --calls 1 --reward us", 'reward "us": .*no rating'),
        ("train policy --calls 1 --learner gp-sarsa --reward srrp", 'would equal "srrs"'),
        ("train policy --calls 1 --reward ts", "--calls 512 or more"),
        ("train policy --calls 1 --policy rules", "--policy is the starting point"),
        ("evaluate calls --calls 1 --voice en_US-john-medium --snr 0", "--noise FILE"),
    ],
)
def test_command_rejects_option_without_effect(run_command, command, message):
    with pytest.raises(InputError, match=message):
        run_command(*command.split())


def test_train_policy_updates_weights_from_recordings(run_command, default_bot, tmp_path):
    bot, models = default_bot
    recorder = Recorder(bot, tmp_path / "calls", print)
    options = SessionOptions(tracer=recorder.enqueue_trace)
    replay = OfflineSessionRunner(bot.settings, models, lambda: NOW, options=options)
    for lines in (["Oakland", "Homewood", "now", "goodbye"], ["goodbye"]):
        replay.call_session.start_call()
        send_text_lines(replay, lines)
    replay.call_session.finish_call()
    recorder.close()
    with pytest.raises(InputError, match="none has a satisfaction rating"):
        run_command("train", "policy", tmp_path / "calls", "--reward", "us")
    report = json.loads(run_command("train", "policy", tmp_path / "calls", "--json").stdout)
    assert (report["updates_adopted"], report["calls_skipped"]) == (1, 1)
    trained, bundled = (load_policy(name).to_model().arrays for name in (report["model"], ""))
    assert not np.array_equal(trained["action.bias"], bundled["action.bias"])


def test_train_policy_rejects_unwritable_output_path(run_command, tmp_path):
    with pytest.raises(InputError, match="is a directory"):
        run_command("train", "policy", "--out", tmp_path)


def test_policy_commands_list_restore_and_delete_checkpoints(run_command, tmp_path):
    load_or_create_checkpoint(load_settings(overrides={"data_dir": tmp_path}))
    assert "Checkpoint 0 is in use" in run_command("policy", "rollback").stdout
    lines = run_command("policy", "list", "--json").stdout.splitlines()
    assert [json.loads(line)["number"] for line in lines] == [0, 1]
    assert "deleted: 2" in run_command("policy", "reset", "--yes").stdout
    with pytest.raises(InputError, match="--learn"):
        load_policy("learned", tmp_path)


def test_reset_requires_confirmation_only_if_checkpoints_exist(run_command, tmp_path):
    assert "deleted: 0" in run_command("policy", "reset").stdout
    load_or_create_checkpoint(load_settings(overrides={"data_dir": tmp_path}))
    with pytest.raises(InputError, match=r"(?s)checkpoints \(1\) in .*policy.*--yes"):
        run_command("policy", "reset")
    assert (tmp_path / "policy" / "000000.safetensors").exists()


@pytest.mark.slow
def test_evaluate_calls_recognizes_and_scores_spoken_call(run_command):
    result = run_command(
        "evaluate", "calls", "--calls", 1, "--voice", "en_US-john-medium", "--show", 1, "--json"
    )
    scores = json.loads(result.stdout)
    assert scores["calls"] == 1
    assert scores["turns"] == result.stderr.count("heard:") >= 2
    assert ", take the " in result.stderr


def test_load_background_noise_scales_to_snr(tmp_path):
    path = tmp_path / "noise.wav"
    soundfile.write(path, np.random.default_rng(0).uniform(-1, 1, SAMPLE_RATE_HZ), SAMPLE_RATE_HZ)
    assert compute_rms(load_background_noise(path, 20)) == pytest.approx(SPEECH_RMS / 10)
