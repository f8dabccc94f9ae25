import pytest

from voicebot.policy.rewards import task_success
from voicebot.training.policy.online.episodes import build_training_episode


@pytest.mark.parametrize(
    ("last_lines", "expected_success", "expected_reward"),
    [
        (["thanks, goodbye", "yes"], True, 15),
        (["thanks, goodbye", "no"], False, -5),
        (["", "", ""], None, 17),
    ],
)
def test_build_training_episode_reads_success_from_feedback(
    generate_turns, last_lines, expected_success, expected_reward
):
    turns = list(generate_turns(["Oakland", "Homewood", "now", *last_lines]))
    result = build_training_episode(turns, task_success)
    assert result.episode.success is expected_success
    assert result.trajectory.rewards.sum() == expected_reward


@pytest.mark.parametrize("lines", [[], ["", "", ""], ["goodbye"], ["Oakland", "", "", ""]])
def test_build_training_episode_skips_call_without_outcome(generate_turns, lines):
    assert build_training_episode(list(generate_turns(lines)), task_success) is None
