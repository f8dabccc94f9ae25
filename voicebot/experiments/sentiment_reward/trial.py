"""One trial: the learning curves of one learner with one reward, for all seeds."""

from dataclasses import dataclass, field
from itertools import pairwise

from voicebot.experiments.runs import Result
from voicebot.experiments.sentiment_reward.learners import RECIPES, BatchedLearner
from voicebot.experiments.sentiment_reward.samples import SamplePool, Sampler
from voicebot.policy.rewards import get_reward_function


@dataclass(frozen=True)
class Trial:
    learner: str
    reward: str
    seeds: tuple[int, ...]
    checkpoints: tuple[int, ...]  # the dialog counts at which the policies are evaluated
    test_dialog_count: int
    use_nearest: bool
    pool: SamplePool = field(repr=False)


def run_trial(trial: Trial) -> Result:
    """Return the learning curves, with "success" and "turns" indexed as [checkpoint][seed]."""
    sampler = Sampler(trial.pool, trial.use_nearest)
    learner = BatchedLearner(
        RECIPES[trial.learner], get_reward_function(trial.reward), sampler, trial.seeds
    )
    success, turns = [], []
    for start, end in pairwise((0, *trial.checkpoints)):
        learner.train_policies(end - start)
        test_dialogs = learner.evaluate_policies(trial.test_dialog_count)
        success.append(test_dialogs.success.mean(axis=1).tolist())
        turns.append(test_dialogs.turn_counts.mean(axis=1).tolist())
    return {
        "success": success,
        "turns": turns,
        "matched": learner.matched_turn_count / max(learner.sampled_turn_count, 1),
    }
