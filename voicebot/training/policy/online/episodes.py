"""Training episodes from real calls, in which the caller's goal is unknown."""

from collections.abc import Sequence
from dataclasses import dataclass

from voicebot.asr.recognition import Status
from voicebot.dialog.acts import Move
from voicebot.dialog.turn import Turn
from voicebot.policy.episodes import build_episode, extract_situations
from voicebot.policy.rewards import Episode, Reward
from voicebot.training.policy.trajectories import Trajectory

# A longer call is probably an unattended microphone. In the replay buffer, it would slow down
# every update.
MAX_CALL_TURNS = 60


@dataclass(frozen=True)
class TrainingEpisode:
    trajectory: Trajectory
    episode: Episode


def build_training_episode(
    turns: Sequence[Turn],
    reward: Reward,
    success: bool | None = None,
    satisfaction: int | None = None,
) -> TrainingEpisode | None:
    """Return the episode of `turns`, or None if it has no outcome, no choice or too many turns.

    An outcome is feedback or a trip. Without one, the turn penalty would reward early hang-ups.
    `success` overrides the caller's spoken feedback. With neither, success is unknown.
    """
    turns = [turn for turn in turns if turn.situation]
    while turns and _is_no_input(turns[-1]):  # The caller had left before these turns.
        turns.pop()
    if success is None:
        success = next((turn.success for turn in reversed(turns) if turn.success is not None), None)
    has_feedback = success is not None or satisfaction is not None
    has_outcome = has_feedback or any(
        turn.action.move in (Move.GIVE_TRIP, Move.ANSWER) for turn in turns
    )
    has_choice = any(len(situation.allowed) > 1 for situation in extract_situations(turns))
    if not (has_outcome and has_choice) or len(turns) > MAX_CALL_TURNS:
        return None
    episode = build_episode(turns, success, satisfaction)
    return TrainingEpisode(Trajectory.from_turns(turns, reward(episode)), episode)


def _is_no_input(turn: Turn) -> bool:
    return turn.situation is not None and turn.situation.exchange.status is Status.NO_INPUT
