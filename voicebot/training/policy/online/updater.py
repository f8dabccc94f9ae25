"""One network update per call, which is adopted only if it passes validation."""

import copy
from collections import deque
from collections.abc import Iterable

from voicebot.common.settings import Settings
from voicebot.policy.hcn import HcnPolicy
from voicebot.runtime.bot import load_bot
from voicebot.simulation.calls import Simulator
from voicebot.training.policy.conversion import convert_to_network, convert_to_policy
from voicebot.training.policy.online.validation import PolicyValidator
from voicebot.training.policy.trainers import Trainer
from voicebot.training.policy.trajectories import Trajectory
from voicebot.transit.feeds import DEMO_DIRECTORY

_REPLAY_BUFFER_SIZE = 64
_EPOCH_COUNT = 2


class PolicyUpdater:
    """Trains a copy of `current_policy`, and reverts each update that fails validation.

    Updates are also compared with `initial_policy`, so that small regressions cannot accumulate.
    """

    def __init__(
        self,
        initial_policy: HcnPolicy,
        current_policy: HcnPolicy,
        validator: PolicyValidator,
        learning_rate: float,
        seed: int,
    ) -> None:
        self._feature_space = current_policy.feature_space
        self._network = convert_to_network(current_policy)
        self._validator = validator
        self._trainer = Trainer(self._network, learning_rate, seed)
        self._replay_buffer: deque[Trajectory] = deque(maxlen=_REPLAY_BUFFER_SIZE)
        self._initial_metrics = validator.evaluate_network(convert_to_network(initial_policy))
        self.metrics = validator.evaluate_network(self._network)

    def export_policy(self) -> HcnPolicy:
        """Return the policy with all updates adopted so far."""
        return convert_to_policy(self._network, self._feature_space)

    def extend_replay_buffer(self, trajectories: Iterable[Trajectory]) -> None:
        self._replay_buffer.extend(trajectories)

    def train_on_call(self, trajectory: Trajectory, is_demonstration: bool = False) -> bool:
        """Update the network, and return whether the update was adopted.

        A demonstration is imitated regardless of its reward.
        """
        previous_weights = copy.deepcopy(self._network.state_dict())
        if is_demonstration:
            self._trainer.run_imitation_epoch([trajectory])
        else:
            self._replay_buffer.append(trajectory)
            self._trainer.run_ppo_update(list(self._replay_buffer), _EPOCH_COUNT)
        metrics = self._validator.evaluate_network(self._network)
        if metrics.is_acceptable(self._initial_metrics, self.metrics):
            self.metrics = metrics
            return True
        self._network.load_state_dict(previous_weights)
        return False


def create_updater(
    settings: Settings, initial_policy: HcnPolicy, current_policy: HcnPolicy
) -> PolicyUpdater:
    """Return an updater that validates on the demo timetable.

    That timetable never expires, and it suits any city because no feature is a place name.
    """
    timetable = settings.timetable.model_copy(update={"feed": DEMO_DIRECTORY, "places": None})
    bot = load_bot(settings.model_copy(update={"timetable": timetable}), current_policy)
    simulator, learning = Simulator(bot.agent, bot.planner), settings.learning
    validator = PolicyValidator(simulator, learning.check_calls, settings.seed)
    return PolicyUpdater(initial_policy, current_policy, validator, learning.rate, settings.seed)
