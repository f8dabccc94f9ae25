"""Training of a learning condition's policy between calls, serialized by a file lock."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from voicebot.common.errors import InputError
from voicebot.common.settings import Settings
from voicebot.dialog.decision import Policy
from voicebot.domains.bus.domain import BusAgent
from voicebot.policy.checkpoints import CheckpointStore
from voicebot.policy.rewards import get_reward_function
from voicebot.recording.dialog_replay import replay_dialog_turns
from voicebot.recording.reader import RecordedCall
from voicebot.study.directory import Study
from voicebot.study.ledger import CHECKPOINT_PREFIX, read_ledger, write_ledger
from voicebot.study.model_provenance import add_participants
from voicebot.study.protocol import Condition
from voicebot.training.policy.online.episodes import build_training_episode
from voicebot.training.policy.online.latest_checkpoint import load_or_create_checkpoint
from voicebot.training.policy.trajectories import Trajectory

if TYPE_CHECKING:
    from voicebot.training.policy.online.checkpointed_trainer import CheckpointedTrainer

EXCLUDED_OUTCOME = "left out"
_REJECTED_OUTCOME = "the update failed its check"
_REWARDS_WITHOUT_SUCCESS = ("iq", "us")
_MAX_REPLAY_CALLS = 64


class ConditionTrainer:
    def __init__(self, study: Study, condition: Condition, settings: Settings) -> None:
        self._study, self._condition = study, condition
        self._settings = settings.model_copy(
            update={"data_dir": study.learning_directory / condition.name}
        )
        self._checkpoints = CheckpointStore(self._settings.data_dir)
        # The ids of the calls that the trainer has been given, and the trainer.
        self._cached_trainer: tuple[list[str], CheckpointedTrainer] | None = None

    def load_current_policy(self, exploration_seed: str) -> Policy:
        with self._study.acquire_lock("learning"):
            return load_or_create_checkpoint(self._settings)[1].with_exploration(exploration_seed)

    def train_on_pending_calls(self, agent: BusAgent) -> None:
        """Train on each rated call of the condition that the ledger lacks, in date order."""
        with self._study.acquire_lock("learning"):
            outcomes = read_ledger(self._settings.data_dir)
            calls = list(filter(self._is_rated_condition_call, self._study.list_calls()))
            calls.sort(key=lambda call: call.header["date"])
            trained_calls = [
                call
                for call in calls
                if outcomes.get(call.study["call"], EXCLUDED_OUTCOME) != EXCLUDED_OUTCOME
            ]
            for call in [call for call in calls if call.study["call"] not in outcomes]:
                outcome = EXCLUDED_OUTCOME
                if trajectory := self._build_trajectory(call, agent):
                    outcome = self._update_policy(call, trajectory, trained_calls, agent)
                    trained_calls.append(call)
                outcomes[call.study["call"]] = outcome
                write_ledger(self._settings.data_dir, outcomes)

    def _is_rated_condition_call(self, call: RecordedCall) -> bool:
        return call.study["condition"] == self._condition.name and call.answers is not None

    def _build_trajectory(self, call: RecordedCall, agent: BusAgent) -> Trajectory | None:
        """Return the trajectory of `call`, or None if the call is excluded from training.

        As in Ultes et al., a reward that needs task success uses only the calls in which subjective
        and objective success agree.
        """
        reward = self._condition.reward
        needs_success = reward not in _REWARDS_WITHOUT_SUCCESS and not call.is_wizard_controlled
        if needs_success and call.success is None:
            return None
        try:
            turns = replay_dialog_turns(call, agent)
        except InputError:  # The timetable has changed since the call.
            return None
        episode = build_training_episode(
            turns, get_reward_function(reward), call.success, call.satisfaction
        )
        return episode.trajectory if episode else None

    def _update_policy(
        self,
        call: RecordedCall,
        trajectory: Trajectory,
        trained_calls: Sequence[RecordedCall],
        agent: BusAgent,
    ) -> str:
        """Train on `trajectory`, and return the outcome to store in the ledger."""
        # Deferred, because importing torch would delay the first prompt.
        from voicebot.training.policy.online.checkpointed_trainer import CheckpointedTrainer

        call_ids = [other.study["call"] for other in trained_calls]
        if self._cached_trainer is None or sorted(self._cached_trainer[0]) != sorted(call_ids):
            replay_buffer = (
                self._build_trajectory(other, agent) for other in trained_calls[-_MAX_REPLAY_CALLS:]
            )
            self._cached_trainer = (
                call_ids,
                CheckpointedTrainer(self._settings, filter(None, replay_buffer)),
            )
        self._cached_trainer[0].append(call.study["call"])
        previous_model = self._checkpoints.load_model(self._checkpoints.get_latest_number())
        number = self._cached_trainer[1].train_on_call(
            trajectory, is_demonstration=call.is_wizard_controlled
        )
        if number is None:
            return _REJECTED_OUTCOME
        model = self._checkpoints.load_model(number)
        participants = {str(other.qualified_participant_id) for other in (*trained_calls, call)}
        participants.update(previous_model.metadata.get("participants", []))
        add_participants(model, participants).save(self._checkpoints.get_path(number))
        return f"{CHECKPOINT_PREFIX}{number}"
