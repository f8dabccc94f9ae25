"""The sequence of greeting, agent step and event emission, for text and audio alike."""

import itertools
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Generic

from voicebot.dialog.agent import Agent, CallState, TurnT
from voicebot.dialog.domain import Snapshot
from voicebot.dialog.turn import Utterance
from voicebot.session.clock import Clock
from voicebot.session.events import CallEnded, Listener, TurnCommitted

_session_ids = itertools.count(1)


@dataclass(frozen=True)
class PreparedTurn(Generic[TurnT]):
    """The result of an agent step. It has no effect until it is committed."""

    next_call: CallState
    turn: TurnT
    delays_ms: Mapping[str, float] = field(default_factory=dict)
    snapshot: Snapshot = None  # the one that the step used

    def with_latency(self, latency_ms: int) -> "PreparedTurn[TurnT]":
        return replace(self, turn=replace(self.turn, latency_ms=latency_ms))


class DialogSession(Generic[TurnT]):
    """The owner of the call state for one caller's consecutive calls.

    Each instance has a session id that is unique in the process, and so has each `Turn.call_id`.
    """

    def __init__(
        self,
        agent: Agent,
        clock: Clock,
        listener: Listener,
        initial_call: CallState | None = None,
    ) -> None:
        """Create a session whose first greeting starts call `initial_call.number + 1`, or 1."""
        self.agent, self.clock, self.listener = agent, clock, listener
        initial_call = initial_call or agent.start_call(0)[0]
        self._call = replace(initial_call, session_id=next(_session_ids))
        self._open_call_id: str | None = None

    @property
    def call(self) -> CallState:
        """The state after the last committed turn."""
        return self._call

    def start_call(self) -> TurnT:
        """Commit and return the greeting of the next call."""
        return self.commit_turn(self.prepare_greeting())

    def process_utterance(self, utterance: Utterance) -> TurnT:
        """Commit and return the response to `utterance`."""
        now = self.clock()
        snapshot = self.agent.read_snapshot(now)
        return self.commit_turn(self.prepare_response(utterance, now, snapshot))

    def prepare_greeting(self) -> PreparedTurn[TurnT]:
        return PreparedTurn(*self.agent.start_call(self._call.number + 1, self._call.session_id))

    def prepare_response(
        self, utterance: Utterance, now: datetime, snapshot: Snapshot = None
    ) -> PreparedTurn[TurnT]:
        delays_ms: dict[str, float] = {}
        with measure_stage_delay(delays_ms, "agent"):
            agent = self.agent.with_snapshot(snapshot)
            next_call, turn = agent.process_turn(self._call, utterance, now)
        return PreparedTurn(next_call, turn, delays_ms, snapshot)

    def commit_turn(self, prepared: PreparedTurn[TurnT]) -> TurnT:
        """Adopt `prepared.next_call`, emit `TurnCommitted`, and return the turn."""
        turn = prepared.turn
        if turn.call_id != self._open_call_id:
            self.end_call()
        self._call, self._open_call_id = prepared.next_call, turn.call_id
        self.listener(TurnCommitted(turn, prepared.delays_ms))
        if self._call.has_ended:
            self.end_call()
        return turn

    def end_call(self) -> None:
        """Emit `CallEnded` if a call is in progress."""
        call_id, self._open_call_id = self._open_call_id, None
        if call_id:
            self.listener(CallEnded(call_id))


@contextmanager
def measure_stage_delay(delays_ms: dict[str, float], stage: str) -> Iterator[None]:
    """Store the wall time of the block in `delays_ms[stage]`."""
    start_s = time.perf_counter()
    yield
    delays_ms[stage] = (time.perf_counter() - start_s) * 1000
