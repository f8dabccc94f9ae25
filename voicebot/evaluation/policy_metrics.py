"""Metrics of a policy on simulated calls."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

from voicebot.dialog.acts import Move, Style
from voicebot.domains.bus.soft_constraints import get_preferred_actions
from voicebot.estimators.sentiment import Label
from voicebot.evaluation.simulated_rewards import compute_training_rewards
from voicebot.policy.episodes import build_episode
from voicebot.policy.rewards import compute_full_rewards
from voicebot.simulation.calls import SimulatedCall

_MULTI_STYLE_MOVES = (Move.ASK, Move.CONFIRM, Move.CHOOSE, Move.OFFER_MORE)
_METRIC_NAMES = (
    *("success", "reward", "full_reward", "turns", "turns_to_trip"),
    *("iq", "wrong_trips", "breaches"),
)


class QuestionStyle(NamedTuple):
    follows_negative_sentiment: bool
    is_detailed: bool


@dataclass(frozen=True)
class CallMetrics:
    """The metrics of one call."""

    success: bool
    reward: float  # `full_reward` plus the penalties of `compute_training_rewards`
    full_reward: float
    turns: int  # the caller's, including the goodbye
    turns_to_trip: int
    iq: int
    wrong_trips: int
    constraint_violations: int
    question_styles: tuple[QuestionStyle, ...]

    @classmethod
    def from_call(cls, call: SimulatedCall) -> Self:
        decisions = [(turn.situation, turn.action) for turn in call.turns if turn.situation]
        episode = build_episode(call.turns, call.success)
        return cls(
            success=call.success,
            reward=sum(compute_training_rewards(call, compute_full_rewards)),
            full_reward=sum(compute_full_rewards(episode)),
            turns=len(call.simulated_turns),
            turns_to_trip=call.turns_to_trip,
            iq=episode.iq,
            wrong_trips=sum(turn.is_wrong_trip for turn in call.simulated_turns),
            constraint_violations=sum(
                action not in get_preferred_actions(situation) for situation, action in decisions
            ),
            question_styles=tuple(
                QuestionStyle(
                    follows_negative_sentiment=situation.sentiment.label is Label.NEGATIVE,
                    is_detailed=action.style is Style.DETAILED,
                )
                for situation, action in decisions
                if action.move in _MULTI_STYLE_MOVES
            ),
        )

    def to_json(self) -> dict[str, float]:
        """Return the scalar metrics by their names in `evaluate policy --json`."""
        return {
            "success": self.success,
            "reward": self.reward,
            "full_reward": self.full_reward,
            "turns": self.turns,
            "turns_to_trip": self.turns_to_trip,
            "iq": self.iq,
            "wrong_trips": self.wrong_trips,
            "breaches": self.constraint_violations,
        }


def compute_metric_mean(results: Sequence[CallMetrics], name: str) -> float:
    """Return the mean over `results` of the metric whose JSON key is `name`."""
    return fmean(result.to_json()[name] for result in results)


def summarize_metrics(results: Sequence[CallMetrics]) -> dict[str, float | None]:
    """Return the mean of each metric, and the fraction of detailed questions by sentiment."""
    return {
        "calls": len(results),
        **{name: compute_metric_mean(results, name) for name in _METRIC_NAMES},
        "detailed_after_negative": _compute_detailed_fraction(results, is_negative=True),
        "detailed_otherwise": _compute_detailed_fraction(results, is_negative=False),
    }


def _compute_detailed_fraction(results: Sequence[CallMetrics], is_negative: bool) -> float | None:
    flags = [
        style.is_detailed
        for result in results
        for style in result.question_styles
        if style.follows_negative_sentiment == is_negative
    ]
    return fmean(flags) if flags else None
