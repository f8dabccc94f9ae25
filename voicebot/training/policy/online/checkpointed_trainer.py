"""Policy updates that are saved as checkpoints."""

from collections.abc import Iterable

from voicebot.common.settings import Settings
from voicebot.policy.checkpoints import CheckpointStore
from voicebot.training.policy.online.latest_checkpoint import (
    load_checkpoint_policy,
    load_or_create_checkpoint,
)
from voicebot.training.policy.online.updater import create_updater
from voicebot.training.policy.trajectories import Trajectory


class CheckpointedTrainer:
    """Saves a checkpoint for each adopted update. The caller must hold the checkpoint lock.

    `previous_trajectories` initialize the replay buffer, which stabilizes the updates.
    """

    def __init__(
        self, settings: Settings, previous_trajectories: Iterable[Trajectory] = ()
    ) -> None:
        self._checkpoints = CheckpointStore(settings.data_dir)
        self._checkpoint_number, current_policy = load_or_create_checkpoint(settings)
        self._call_count = self._checkpoints.read_metadata(self._checkpoint_number).call_count
        initial_policy = load_checkpoint_policy(self._checkpoints, 0)
        self._updater = create_updater(settings, initial_policy, current_policy)
        self._updater.extend_replay_buffer(previous_trajectories)

    def train_on_call(self, trajectory: Trajectory, is_demonstration: bool = False) -> int | None:
        """Return the number of the new checkpoint, or None if the update failed validation."""
        if not self._updater.train_on_call(trajectory, is_demonstration):
            return None
        self._call_count += 1
        model, metrics = self._updater.export_policy().to_model(), self._updater.metrics
        self._checkpoint_number = self._checkpoints.add_checkpoint(
            model, self._checkpoint_number, self._call_count, metrics.success, metrics.reward
        )
        return self._checkpoint_number
