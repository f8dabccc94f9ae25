"""Further training of a policy on recorded calls."""

from dataclasses import dataclass
from pathlib import Path

from voicebot.common.errors import InputError
from voicebot.common.progress import track_progress
from voicebot.common.settings import Settings
from voicebot.domains.bus.policies import load_hcn_policy
from voicebot.policy.hcn import HcnPolicy
from voicebot.policy.rewards import get_reward_function
from voicebot.recording.dialog_replay import replay_dialog_turns
from voicebot.recording.reader import RecordedCall, find_recordings
from voicebot.runtime.bot import load_bot
from voicebot.training.policy.online.episodes import build_training_episode
from voicebot.training.policy.online.updater import create_updater


@dataclass(frozen=True)
class RetrainingResult:
    policy: HcnPolicy
    training_calls: list[RecordedCall]  # the calls with an outcome, for the model's provenance
    adopted_count: int
    skipped_count: int

    def to_json(self) -> dict[str, int]:
        return {
            "updates_adopted": self.adopted_count,
            "updates_refused": len(self.training_calls) - self.adopted_count,
            "calls_skipped": self.skipped_count,
        }


def retrain_policy(paths: list[Path], settings: Settings) -> RetrainingResult:
    """Update the policy of `settings` once for each recorded call under `paths`."""
    recordings, reward = find_recordings(paths), get_reward_function(settings.learning.reward)
    policy = load_hcn_policy(settings.models.policy, settings.data_dir).with_exploration(None)
    agent = load_bot(settings, policy).agent
    examples = []
    for call in track_progress(recordings, "Reading"):
        turns = replay_dialog_turns(call, agent)
        if episode := build_training_episode(turns, reward, call.success, call.satisfaction):
            examples.append((call, episode.trajectory))
    if not examples:
        raise InputError(
            f"None of the {len(recordings)} recorded calls contains a trip or feedback to compute "
            "a reward from. Record complete calls."
        )
    updater = create_updater(settings, initial_policy=policy, current_policy=policy)
    adopted_count = sum(
        updater.train_on_call(trajectory, is_demonstration=call.is_wizard_controlled)
        for call, trajectory in track_progress(examples, "Learning")
    )
    training_calls = [call for call, _ in examples]
    skipped_count = len(recordings) - len(examples)
    return RetrainingResult(updater.export_policy(), training_calls, adopted_count, skipped_count)
