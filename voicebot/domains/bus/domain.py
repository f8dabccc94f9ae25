"""The bus domain's implementation of the `Domain` protocol."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Self

from voicebot.asr.recognition import Expectation, Recognition, Status
from voicebot.dialog.agent import Agent
from voicebot.dialog.domain import Snapshot, TrackingResult
from voicebot.dialog.state import Phrase
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.biasing import build_biasing_context
from voicebot.domains.bus.evidence import aggregate_hypotheses
from voicebot.domains.bus.executor import ActionExecutor
from voicebot.domains.bus.mask import list_allowed_actions
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.domains.bus.questions import select_task
from voicebot.domains.bus.state import BusState, PromptPrefix
from voicebot.domains.bus.tracker import update_dialog_state
from voicebot.domains.bus.turn import BusTurn
from voicebot.transit.network import RealtimeStatus, TransitNetwork
from voicebot.transit.places.place import Place

_REJECTION_PREFIXES = (PromptPrefix.NO_MATCH, PromptPrefix.OFF_TOPIC)


@dataclass(frozen=True)
class BusDomain:
    nlu_parser: NluParser
    action_executor: ActionExecutor
    network: TransitNetwork

    def with_snapshot(self, snapshot: Snapshot) -> Self:
        return replace(self, network=snapshot.network)

    def start_dialog(self) -> BusState:
        return BusState(self.action_executor.build_greeting())

    def track_utterance(
        self, dialog: BusState, recognition: Recognition, was_reply_played: bool, now: datetime
    ) -> TrackingResult[BusState]:
        zone = self.network.timetable.zone  # of all naive datetimes in the state
        evidence = aggregate_hypotheses(recognition, dialog, self.nlu_parser, now, zone)
        has_live_data = self.network.realtime_status is RealtimeStatus.LIVE
        selected = select_task(dialog, evidence, has_live_data)
        if selected.slots is not dialog.slots or selected.task.subject is not dialog.task.subject:
            evidence = aggregate_hypotheses(recognition, selected, self.nlu_parser, now, zone)
        status = recognition.status
        if status is not Status.NO_INPUT:
            status = Status.SUCCESS if evidence.is_understood else Status.NO_MATCH
        dialog = update_dialog_state(selected, evidence, status, was_reply_played, now)
        if evidence.is_partial and dialog.prompt_prefix in _REJECTION_PREFIXES:
            status = Status.NO_MATCH
        return TrackingResult(dialog, evidence.intents, status, evidence.frame.completeness)

    def list_allowed_actions(self, dialog: BusState) -> tuple[Action, ...]:
        return list_allowed_actions(dialog)

    def execute_action(
        self, action: Action, dialog: BusState, now: datetime
    ) -> tuple[BusState, tuple[Phrase, ...]]:
        return self.action_executor.execute_action(action, dialog, self.network, now)

    def build_biasing_context(self, dialog: BusState) -> Expectation:
        prompt, slot = dialog.prompt, dialog.prompt.action.slot
        offered_values = prompt.choices or [dialog.slots[slot].value if slot else None]
        offered_names = [value.name for value in offered_values if isinstance(value, Place)]
        return build_biasing_context(self.nlu_parser, prompt.expected_slot, offered_names)

    def predict_next_phrases(self, dialog: BusState, now: datetime) -> tuple[Phrase, ...]:
        return self.action_executor.predict_next_phrases(dialog, self.network, now)


@dataclass(frozen=True)
class BusAgent(Agent[BusState, Action, BusTurn]):
    domain: BusDomain
