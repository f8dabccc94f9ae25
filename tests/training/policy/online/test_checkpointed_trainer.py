import pytest

from voicebot.policy.checkpoints import CheckpointStore
from voicebot.policy.rewards import task_success
from voicebot.training.policy.online.checkpointed_trainer import CheckpointedTrainer
from voicebot.training.policy.online.episodes import build_training_episode


@pytest.mark.slow
def test_train_on_call_rejects_regressing_update(generate_turns, create_settings):
    settings = create_settings({"learning.rate": 0.1, "learning.check_calls": 30})
    turns = list(generate_turns(["Oakland", "Homewood", "now", "thanks, goodbye", "no"]))
    trajectory = build_training_episode(turns, task_success).trajectory
    assert CheckpointedTrainer(settings).train_on_call(trajectory) is None
    assert CheckpointStore(settings.data_dir).list_numbers() == [0]
