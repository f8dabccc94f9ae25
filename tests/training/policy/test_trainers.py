import numpy as np
import torch

from voicebot.training.policy.network import HcnNetwork
from voicebot.training.policy.trainers import Batch, Trainer
from voicebot.training.policy.trajectories import Trajectory


def build_trajectory(cue, action, reward):
    """Return two turns: `cue` is an input of the first only, so the choice needs the LSTM state."""
    inputs = np.array([[0, cue, 1 - cue], [0, 0, 0]], np.float32)
    allowed = np.array([[True, False], [True, True]])
    probabilities, rewards = np.array([1, 0.5], np.float32), np.array([0, reward], np.float32)
    return Trajectory(inputs, allowed, allowed, np.array([0, action]), probabilities, rewards)


def train_and_select_actions(run_update):
    torch.manual_seed(0)
    network = HcnNetwork(input_count=3, word_count=1, style_indices=[0, 0], hidden_size=16)
    trainer = Trainer(network, learning_rate=0.02, seed=0)
    for _ in range(40):
        run_update(trainer)
    batch = Batch.from_trajectories([build_trajectory(cue, 0, 0) for cue in (0, 1)])
    return network(batch.inputs, batch.allowed)[0].argmax(-1).tolist()


def test_run_imitation_epoch_learns_demonstrated_action():
    trajectories = [build_trajectory(cue, action=cue, reward=0) for cue in (0, 1)]
    actions = train_and_select_actions(lambda trainer: trainer.run_imitation_epoch(trajectories))
    assert actions == [[0, 0], [0, 1]]


def test_run_ppo_update_learns_rewarded_action():
    trajectories = [
        build_trajectory(cue, action, 10 * (cue != action)) for cue in (0, 1) for action in (0, 1)
    ]
    actions = train_and_select_actions(lambda trainer: trainer.run_ppo_update(trajectories, 2))
    assert actions == [[0, 1], [0, 0]]
