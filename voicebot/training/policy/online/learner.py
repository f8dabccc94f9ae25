"""Online learning. Sessions only collect turns; a worker process imports torch and trains."""

import threading
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from statistics import fmean
from typing import Any, Self

from voicebot.common.errors import VoicebotError
from voicebot.common.settings import Settings
from voicebot.common.worker_process import WorkerProcess
from voicebot.dialog.acts import Move
from voicebot.dialog.decision import Decision, Situation
from voicebot.dialog.turn import Turn
from voicebot.policy.checkpoints import CheckpointStore
from voicebot.policy.hcn import HcnPolicy
from voicebot.policy.rewards import Reward, get_reward_function
from voicebot.session.events import (
    CallEnded,
    Event,
    Listener,
    PolicyUpdated,
    TurnCommitted,
    WarningEvent,
)
from voicebot.training.policy.online.episodes import TrainingEpisode, build_training_episode
from voicebot.training.policy.online.latest_checkpoint import (
    load_checkpoint_policy,
    load_or_create_checkpoint,
)

MOVING_AVERAGE_CALL_COUNT = 30
# An update takes seconds, but the worker runs at the lowest scheduling priority.
UPDATE_TIMEOUT_S = 600.0
_WORKER_MODULE = "voicebot.training.policy.online.worker"
_UPDATE_FAILED_MESSAGE = (
    "The policy update for the last call failed. The policy is unchanged; learning continues."
)


class OnlineLearner:
    """A policy that is updated after each call. All calls of a process share one instance.

    `add_turn` and `end_call` are thread-safe. Unless `is_live`, they block until the update is
    complete, so that training is deterministic.
    """

    def __init__(self, settings: Settings, is_live: bool, reward: Reward | None = None) -> None:
        self.listener: Listener = lambda event: None  # called on the executor's thread
        self._settings, self._is_live = settings, is_live
        self._reward = reward or get_reward_function(settings.learning.reward)
        self._checkpoints = CheckpointStore(settings.data_dir)
        self._lock = threading.Lock()  # guards `_turns_by_call_id` and `_call_count`
        self._turns_by_call_id: dict[str, list[Turn]] = {}
        self._recent_episodes: deque[TrainingEpisode] = deque(maxlen=MOVING_AVERAGE_CALL_COUNT)
        self._episode_count = self._call_count = 0
        self._is_closed = False
        self._executor = ThreadPoolExecutor(1, "learner")
        with ExitStack() as stack:
            stack.enter_context(self._checkpoints.acquire_lock())
            self._latest_checkpoint = load_or_create_checkpoint(settings)
            self.worker = WorkerProcess(_WORKER_MODULE, settings, UPDATE_TIMEOUT_S)
            self._exit_stack = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        """Stop the worker. If `is_live`, open calls and pending updates are discarded."""
        with self._exit_stack:
            try:
                if error_type is None and not self._is_live:
                    self._end_all_calls()
            finally:
                self._is_closed = True
                self.worker.close()
                self._executor.shutdown(cancel_futures=True)

    def decide(self, situation: Situation, memory: Any) -> Decision:
        """Sample an action from the checkpoint that was the latest at the call's first turn."""
        policy: HcnPolicy = memory.policy if memory else self._create_call_policy()
        return policy.decide(situation, memory)

    def add_turn(self, turn: Turn) -> None:
        """Append `turn` to the episode of the call `turn.call_id`. A goodbye ends that call."""
        if turn.situation is None:  # A greeting is not a decision of the policy.
            return
        with self._lock:
            self._turns_by_call_id.setdefault(turn.call_id, []).append(turn)
        if turn.action.move is Move.GOODBYE:
            self.end_call(turn.call_id)

    def end_call(self, call_id: str) -> None:
        """Train on the turns of `call_id`, after a hang-up. Do nothing if it has already ended."""
        with self._lock:
            turns = self._turns_by_call_id.pop(call_id, None)
            if turns is None or self._is_closed:
                return
            self._call_count += 1
            update = self._executor.submit(self._train_on_call, turns)
        if self._is_live:
            update.add_done_callback(self._report_error)
        else:
            update.result()

    def __call__(self, event: Event) -> None:
        """Handle an event of any session. A greeting ends the earlier calls of its session."""
        if isinstance(event, CallEnded):
            self.end_call(event.call_id)
        elif isinstance(event, TurnCommitted):
            if event.turn.number == 0:
                self._end_all_calls(event.turn.session_id)
            self.add_turn(event.turn)

    def _create_call_policy(self) -> HcnPolicy:
        number, policy = self._latest_checkpoint
        return policy.with_exploration(f"{self._settings.seed}/{number}/{self._call_count}")

    def _end_all_calls(self, session_id: int | None = None) -> None:
        with self._lock:
            call_ids = [
                call_id
                for call_id, turns in self._turns_by_call_id.items()
                if session_id in (None, turns[0].session_id)
            ]
        for call_id in call_ids:
            self.end_call(call_id)

    def _report_error(self, update: Future[None]) -> None:
        if not self._is_closed and (error := update.exception()):
            self.listener(WarningEvent(f"{_UPDATE_FAILED_MESSAGE}\nCause: {error!r}"))

    def _train_on_call(self, turns: list[Turn]) -> None:
        if (episode := build_training_episode(turns, self._reward)) is None:
            return
        try:
            is_adopted = self._update_policy(episode)
        except (OSError, VoicebotError):
            self.worker.kill()
            if not self._is_closed:
                self.listener(WarningEvent(_UPDATE_FAILED_MESSAGE))
            return
        self._episode_count += 1
        self._recent_episodes.append(episode)
        self.listener(_build_update_event(self._recent_episodes, self._episode_count, is_adopted))

    def _update_policy(self, episode: TrainingEpisode) -> bool:
        number = self.worker.send_request(episode.trajectory, UPDATE_TIMEOUT_S)
        if number is not None:
            self._latest_checkpoint = number, load_checkpoint_policy(self._checkpoints, number)
        return number is not None


def _build_update_event(
    recent_episodes: Sequence[TrainingEpisode], call_count: int, is_adopted: bool
) -> PolicyUpdated:
    """Return the event for an update, with the means of `recent_episodes`."""
    episodes = [recent.episode for recent in recent_episodes]
    return PolicyUpdated(
        calls=call_count,
        adopted=is_adopted,
        reward=fmean(float(recent.trajectory.rewards.sum()) for recent in recent_episodes),
        success=_compute_optional_mean(episode.success for episode in episodes),
        iq=fmean(episode.iq for episode in episodes),
        satisfaction=_compute_optional_mean(episode.satisfaction for episode in episodes),
    )


def _compute_optional_mean(values: Iterable[float | None]) -> float | None:
    known_values = [value for value in values if value is not None]
    return fmean(known_values) if known_values else None
