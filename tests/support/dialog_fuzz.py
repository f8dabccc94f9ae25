"""A fuzzer that runs random dialogs on a feed and validates every turn."""

import time
import traceback
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from random import Random

from tests.support.dialog_callers import FuzzCaller, list_dst_transitions, sample_edge_case_time
from tests.support.dialog_checks import TurnValidator
from tests.support.timetable_reference_feed import ReferenceFeed
from voicebot.dialog.agent import CallState, make_text_utterance
from voicebot.dialog.nlu.time_resolution import add_elapsed_minutes
from voicebot.dialog.turn import Utterance
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.domain import BusAgent
from voicebot.domains.bus.policies import load_policy
from voicebot.domains.bus.turn import BusTurn
from voicebot.runtime.bot import Bot

POLICIES = ("hcn", "gp-sarsa", "rules", "random")
MAX_FUZZ_TURNS = 25
MAX_TURNS_TO_ANSWER = 25


@dataclass
class FuzzReport:
    counts: Counter[str] = field(default_factory=Counter)
    violation_counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, str] = field(default_factory=dict)  # the shortest call per violation
    text_turn_cpu_ms: list[float] = field(default_factory=list)  # with the default policy


class Fuzzer:
    def __init__(self, bot: Bot, feed: Path) -> None:
        self.report = FuzzReport()
        self._timetable, self._dst_transitions = bot.timetable, list_dst_transitions(bot.timetable)
        self._places = [place.name for place in bot.agent.domain.nlu_parser.gazetteer.places]
        self.validator = TurnValidator(ReferenceFeed(feed), bot.settings.timetable)
        self._agents = [replace(bot.agent, policy=load_policy(name)) for name in POLICIES]

    def run_call(self, rng: Random) -> None:
        """Run one call of random turns, then check that it can still reach an answer and end."""
        agent = rng.choice(self._agents)
        is_timed = agent is self._agents[0]
        agent = replace(agent, asks_feedback=rng.random() < 0.3)
        now = sample_edge_case_time(self._timetable, self._dst_transitions, rng)
        caller = FuzzCaller(self._places, self._timetable.route_names, rng)
        session = _FuzzSession(
            agent, self.validator, self.report, agent.start_call()[0], now, is_timed
        )
        self.report.counts["calls"] += 1
        try:
            for _ in range(rng.randint(1, MAX_FUZZ_TURNS)):
                session.now = add_elapsed_minutes(
                    session.now, rng.choice([0, 0, 0, 1, 20]), agent.domain.network.timetable.zone
                )
                session.send_utterance(caller.generate_utterance(session.call))
            for violation in _check_liveness(session, caller, rng):
                session.record_violation(violation)
        except Exception:
            session.record_violation(
                f"traceback: {''.join(traceback.format_exc().splitlines(True)[-4:])}"
            )


@dataclass
class _FuzzSession:
    agent: BusAgent
    validator: TurnValidator
    report: FuzzReport
    call: CallState
    now: datetime
    is_timed: bool
    was_shifted: bool = False
    log: list[str] = field(default_factory=list)

    def send_utterance(self, utterance: Utterance) -> BusTurn:
        hypotheses = [
            (hypothesis.text, hypothesis.probability)
            for hypothesis in utterance.recognition.hypotheses
        ]
        self.log.append(f"{self.now} {hypotheses} barge-in at {utterance.played_phrase_count}")
        before = self.agent.get_active_call(self.call).dialog.resume()
        start_time = time.process_time()
        self.call, turn = self.agent.process_turn(self.call, utterance, self.now)
        if self.is_timed and utterance.recognition.confidence == 1:
            self.report.text_turn_cpu_ms.append(1000 * (time.process_time() - start_time))
        self.log.append(f"    {turn.reply}")
        self.report.counts.update(turns=1, trips=turn.itinerary is not None)
        assert turn.situation
        dialog = turn.situation.dialog
        self.was_shifted = bool(dialog.shift or (self.was_shifted and not dialog.updated_slots))
        for violation in self.validator.find_violations(turn, self.was_shifted):
            self.record_violation(violation)
        is_changed = turn.slots.to_json() != before.slots.to_json()
        if turn.action is Action.ANSWER and before.offer and is_changed:
            self.record_violation("question changes the trip")
        return turn

    def send_text(self, line: str) -> Action:
        return self.send_utterance(make_text_utterance(line, self.call)).action

    def record_violation(self, violation: str) -> None:
        kind, log, examples = violation.partition(":")[0], "\n".join(self.log), self.report.examples
        self.report.violation_counts[kind] += 1
        examples[kind] = min(
            examples.get(kind, f"{violation}\n{log}"), f"{violation}\n{log}", key=len
        )


def _check_liveness(session: _FuzzSession, caller: FuzzCaller, rng: Random) -> Iterator[str]:
    if rng.random() < 0.5:
        answers = (
            session.send_text(caller.generate_valid_answer(session.call))
            for _ in range(MAX_TURNS_TO_ANSWER)
        )
        if not any(action in (Action.GIVE_TRIP, Action.ANSWER) for action in answers):
            yield "no answer is reached"
    if Action.GOODBYE not in map(session.send_text, rng.choice([["goodbye"] * 2, [""] * 3])):
        yield "call cannot end"
