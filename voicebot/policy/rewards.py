"""Domain-independent reward functions, which return one reward per step of an episode."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from voicebot.common.errors import InputError

SUCCESS_REWARD = 20.0
FAILURE_PENALTY = -10.0
TURN_PENALTY = -1.0
REPETITION_PENALTY = -2.5
INTERRUPTION_PENALTY = -1.0
POINTS_PER_RATING = 5.0
POTENTIAL_SCALE = 5.0  # the weight of P(negative), as in Shi and Yu's sentiment score


@dataclass(frozen=True, slots=True)
class Step:
    """One system action, with the caller's sentiment probabilities and dialogic events."""

    negative: float = 0.0
    positive: float = 0.0
    eventful: bool = False  # at least one of the eight dialogic features is nonzero
    repeated: bool = False  # the system repeated a question
    interrupted: bool = False
    matched: bool = True  # False if a simulator sampled the sentiment from an unrelated turn

    @property
    def neutral(self) -> float:
        return 1 - self.negative - self.positive


@dataclass(frozen=True, slots=True)
class Episode:
    """A call of at least one step. The terminal reward is given only if `ended` is true."""

    steps: Sequence[Step]
    success: bool | None = None  # None if unknown
    iq: int = 5  # 1 to 5, after the last exchange
    satisfaction: int | None = None  # the caller's own rating, 1 to 6
    ended: bool = True


Reward = Callable[[Episode], list[float]]


def compute_baseline_rewards(episode: Episode) -> list[float]:
    """Return the turn penalty for each step but the last, which gets the outcome reward."""
    return _build_outcome_rewards(episode, lambda step: TURN_PENALTY)


def compute_srrs_rewards(episode: Episode) -> list[float]:
    """Return the sentiment reward with random samples."""
    return _build_outcome_rewards(episode, _compute_sentiment_score)


def compute_srrp_rewards(episode: Episode) -> list[float]:
    """Return the sentiment reward with a repetition penalty."""
    return _build_outcome_rewards(episode, _compute_srrp_step_reward)


def compute_srrip_rewards(episode: Episode) -> list[float]:
    """Return the sentiment reward with repetition and interruption penalties."""
    return _build_outcome_rewards(episode, _compute_srrip_step_reward)


def task_success(episode: Episode) -> list[float]:
    """Return the turn penalties, with a terminal bonus for task success."""
    return _build_bonus_rewards(episode, SUCCESS_REWARD * _estimate_success(episode))


def compute_iq_rewards(episode: Episode) -> list[float]:
    """Return the turn penalties, with a terminal bonus for Interaction Quality."""
    return _build_bonus_rewards(episode, _compute_rating_bonus(episode.iq))


def compute_satisfaction_rewards(episode: Episode) -> list[float]:
    """Return the turn penalties, with a terminal bonus for `satisfaction`, or else for `iq`."""
    return _build_bonus_rewards(episode, _compute_rating_bonus(episode.satisfaction or episode.iq))


def compute_combined_rewards(episode: Episode) -> list[float]:
    """Return the mean of the task success and Interaction Quality rewards."""
    bonus = (SUCCESS_REWARD * _estimate_success(episode) + _compute_rating_bonus(episode.iq)) / 2
    return _build_bonus_rewards(episode, bonus)


def compute_shaped_rewards(episode: Episode) -> list[float]:
    """Return the task success reward with potential-based shaping on negative sentiment.

    The shaping terms sum to zero, so without discounting the optimal policy is unchanged.
    """
    potentials = [0.0, *(-POTENTIAL_SCALE * step.negative for step in episode.steps)]
    if episode.ended:
        potentials[-1] = 0.0
    transitions = zip(task_success(episode), potentials, potentials[1:], strict=False)
    return [reward + after - before for reward, before, after in transitions]


def compute_full_rewards(episode: Episode) -> list[float]:
    """Return the combined reward, with each turn penalty scaled by 1 + P(negative)."""
    pairs = zip(compute_combined_rewards(episode), episode.steps, strict=True)
    return [reward + TURN_PENALTY * step.negative for reward, step in pairs]


REWARDS: dict[str, Reward] = {
    "baseline": compute_baseline_rewards,
    "srrs": compute_srrs_rewards,
    "srrp": compute_srrp_rewards,
    "srrip": compute_srrip_rewards,
    "ts": task_success,
    "iq": compute_iq_rewards,
    "us": compute_satisfaction_rewards,
    "combined": compute_combined_rewards,
    "shaped": compute_shaped_rewards,
    "full": compute_full_rewards,
}


def get_reward_function(name: str) -> Reward:
    if name not in REWARDS:
        raise InputError(f'There is no reward "{name}". Choose from {", ".join(REWARDS)}.')
    return REWARDS[name]


def compute_returns(rewards: Sequence[float], discount: float) -> list[float]:
    """Return, for each step, the discounted sum of `rewards` from that step to the end."""
    total, returns = 0.0, []
    for reward in reversed(rewards):
        total = reward + discount * total
        returns.append(total)
    return returns[::-1]


def _estimate_success(episode: Episode) -> float:
    """Return `success` as 0 or 1, or `iq` scaled to that range if success is unknown."""
    if episode.success is None:
        return _compute_rating_bonus(episode.iq) / SUCCESS_REWARD
    return episode.success


def _compute_rating_bonus(rating: int) -> float:
    return POINTS_PER_RATING * (rating - 1)


def _compute_sentiment_score(step: Step) -> float:
    return -5 * step.negative - step.neutral + 10 * step.positive if step.eventful else TURN_PENALTY


def _compute_srrp_step_reward(step: Step) -> float:
    if step.matched:
        return _compute_sentiment_score(step)
    return REPETITION_PENALTY if step.repeated else TURN_PENALTY


def _compute_srrip_step_reward(step: Step) -> float:
    return _compute_srrp_step_reward(step) + INTERRUPTION_PENALTY * step.interrupted


def _build_outcome_rewards(episode: Episode, score: Callable[[Step], float]) -> list[float]:
    """Return `score` of each step, with the outcome reward replacing the last (Shi and Yu)."""
    rewards = [score(step) for step in episode.steps]
    if episode.ended:
        success = _estimate_success(episode)
        rewards[-1] = FAILURE_PENALTY + (SUCCESS_REWARD - FAILURE_PENALTY) * success
    return rewards


def _build_bonus_rewards(episode: Episode, bonus: float) -> list[float]:
    """Return the turn penalty for every step, with `bonus` added to the last (Ultes et al.)."""
    rewards = [TURN_PENALTY] * len(episode.steps)
    if episode.ended:
        rewards[-1] += bonus
    return rewards
