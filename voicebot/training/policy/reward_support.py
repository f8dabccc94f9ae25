"""The rewards that each training setup cannot compute as defined, with the reasons."""

from collections.abc import Mapping
from dataclasses import dataclass

from voicebot.common.errors import InputError
from voicebot.policy.rewards import REWARDS, get_reward_function


@dataclass(frozen=True)
class RewardSupport:
    setup: str
    unsupported: Mapping[str, str]  # the reason, by reward name

    def check_reward(self, name: str) -> None:
        """Raise InputError if the reward `name` is unknown, or equals another in this setup."""
        get_reward_function(name)
        if name in self.unsupported:
            choices = ", ".join(other for other in REWARDS if other not in self.unsupported)
            raise InputError(
                f'{self.setup} cannot use the reward "{name}": {self.unsupported[name]}.\n'
                f"Pass --reward with one of {choices}."
            )


_NO_RATINGS = {"us": 'simulated callers give no rating, so it would equal "iq"'}
_ALL_MATCHED = {"srrp": 'no turn has unmatched sentiment, so it would equal "srrs"'}
_NO_IQ = dict.fromkeys(("iq", "combined", "full"), "its simulator estimates no Interaction Quality")

IQ_REWARD = RewardSupport(
    "experiment iq-reward",
    {
        **_NO_RATINGS,
        **_ALL_MATCHED,
        "srrip": 'no turn is interrupted or has unmatched sentiment, so it would equal "srrs"',
        "shaped": 'its learner uses only the total of a dialog, so it would equal "ts"',
    },
)
SENTIMENT_REWARD = RewardSupport("experiment sentiment-reward", _NO_RATINGS | _NO_IQ)
SENTIMENT_REWARD_NEAREST = RewardSupport(
    "experiment sentiment-reward --nearest", _NO_RATINGS | _NO_IQ | _ALL_MATCHED
)
SIMULATED_CALLS = RewardSupport("train policy on simulated calls", _NO_RATINGS | _ALL_MATCHED)
RATED_RECORDINGS = RewardSupport("train policy on recorded calls", _ALL_MATCHED)
UNRATED_RECORDINGS = RewardSupport(
    "train policy on these recorded calls",
    {"us": 'none has a satisfaction rating, so it would equal "iq"', **_ALL_MATCHED},
)
