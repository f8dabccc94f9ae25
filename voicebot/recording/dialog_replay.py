"""Replay of a recording through the agent step only, to produce training data."""

from dataclasses import replace

from voicebot.common.errors import InputError
from voicebot.dialog.decision import Decision
from voicebot.domains.bus.domain import BusAgent
from voicebot.domains.bus.turn import BusTurn
from voicebot.recording.format import ACTIONS_BY_LABEL, deserialize_utterance
from voicebot.recording.reader import RecordedCall
from voicebot.recording.snapshots import SnapshotReader


def replay_dialog_turns(recording: RecordedCall, agent: BusAgent) -> list[BusTurn]:
    """Return the caller's turns, with their recorded recognition, estimates and actions."""
    agent = replace(agent, asks_feedback=recording.header["asks_feedback"])
    call, turns = agent.start_call()[0], []
    snapshots = SnapshotReader(recording.directory, agent.domain.network)
    for turn_json, details in recording.exchanges:
        utterance, sentiment, time = deserialize_utterance(details)
        turn_agent = agent.with_snapshot(snapshots.load_snapshot(details.get("realtime")))
        tracked = turn_agent.update_state(call, utterance, time)
        situation = replace(tracked.situation, sentiment=sentiment, iq=turn_json["iq"])
        action = ACTIONS_BY_LABEL.get(turn_json["action"])
        if action is None or action not in situation.allowed:
            raise InputError(
                f"In {recording.directory}, turn {turn_json['turn']} no longer allows "
                f"{turn_json['action']}. Pass the feed that it was recorded with, or exclude it."
            )
        stored = details["probabilities"]
        probabilities = {allowed: stored.get(allowed.label, 0.0) for allowed in situation.allowed}
        decision = Decision(action, probabilities)
        call, turn = turn_agent.apply_decision(replace(tracked, situation=situation), decision)
        turns.append(turn)
    return turns
