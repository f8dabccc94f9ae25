"""The rewards of a simulated call, including the penalties that need the user's goal."""

from voicebot.dialog.acts import Style
from voicebot.policy.episodes import build_episode
from voicebot.policy.rewards import FAILURE_PENALTY, Reward
from voicebot.simulation.calls import SimulatedCall

# A wrong trip that the caller does not notice sends them to the wrong stop.
WRONG_TRIP_PENALTY = -15.0
# A detailed prompt plays several seconds longer, which the turn count does not measure.
DETAILED_PROMPT_PENALTY = -0.35


def compute_training_rewards(call: SimulatedCall, reward: Reward) -> list[float]:
    """Return `reward` per turn, with penalties for failure, wrong trips and detailed prompts."""
    rewards = reward(build_episode(call.turns, call.success))
    rewards[-1] += FAILURE_PENALTY * (not call.success)
    return [
        turn_reward
        + WRONG_TRIP_PENALTY * simulated.is_wrong_trip
        + DETAILED_PROMPT_PENALTY * (simulated.turn.action.style is Style.DETAILED)
        for turn_reward, simulated in zip(rewards, call.simulated_turns, strict=True)
    ]
