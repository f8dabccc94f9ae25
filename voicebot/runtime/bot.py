"""Construction of the bus agent, its timetable and its planner from the settings."""

from dataclasses import dataclass
from datetime import datetime

from voicebot.common.settings import Settings
from voicebot.dialog.decision import Policy
from voicebot.dialog.emergency_numbers import find_emergency_number
from voicebot.domains.bus.domain import BusAgent, BusDomain
from voicebot.domains.bus.executor import ActionExecutor
from voicebot.domains.bus.nlg import TemplateNlg
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.domains.bus.policies import load_policy
from voicebot.domains.bus.prompts import load_prompts
from voicebot.domains.bus.turn import BusTurn
from voicebot.estimators.iq import IqEstimator
from voicebot.estimators.sentiment import SentimentDetector
from voicebot.session.clock import Clock
from voicebot.transit.feeds import open_gazetteer, open_timetable
from voicebot.transit.network import TransitNetwork
from voicebot.transit.routing.planner import Planner
from voicebot.transit.timetable import Timetable


@dataclass(frozen=True)
class Bot:
    settings: Settings
    timetable: Timetable
    planner: Planner
    agent: BusAgent

    def make_clock(self, fixed_time: datetime | None = None) -> Clock:
        """Return a clock that gives `fixed_time`, or else the current time in the feed's zone."""
        if fixed_time:
            self.planner.warm_up(fixed_time)  # `load_bot` builds only the current date's tables
        return lambda: fixed_time or self.timetable.get_local_time()


def load_bot(settings: Settings, policy: Policy | None = None, asks_feedback: bool = False) -> Bot:
    timetable = open_timetable(settings.timetable, settings.data_dir)
    gazetteer = open_gazetteer(timetable, settings.data_dir)
    planner = Planner(timetable, settings.timetable)
    nlg = TemplateNlg(load_prompts(settings.prompts), gazetteer, timetable)
    emergency_number = settings.emergency_number or find_emergency_number(str(timetable.zone))
    domain = BusDomain(
        NluParser(gazetteer, timetable.routes, str(timetable.zone)),
        ActionExecutor(nlg, planner, timetable.is_synthetic, emergency_number),
        TransitNetwork(timetable, planner),
    )
    domain.network.warm_up()
    agent = BusAgent(
        domain,
        BusTurn,
        SentimentDetector.load(settings.models.sentiment),
        IqEstimator.load(settings.models.iq),
        policy or load_policy(settings.models.policy, settings.data_dir),
        asks_feedback,
    )
    return Bot(settings, timetable, planner, agent)
