"""Wizard of Oz control from a second process, through proposal and choice files."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from voicebot.common.private_files import Json, read_document, write_document
from voicebot.dialog.agent import TrackedTurn
from voicebot.dialog.decision import Decision
from voicebot.domains.bus.turn import BusTurn
from voicebot.recording.format import ACTIONS_BY_LABEL
from voicebot.session.events import ControlInput, Event, TurnCommitted, TurnProposed, WizardAction
from voicebot.study.directory import Study
from voicebot.study.runner import TrialContext

VERSION = 1
_PROPOSAL_FILE, _CHOICE_FILE = "proposal.json", "choice.json"
_POLL_INTERVAL_S = 0.03


class WizardBridge:
    """A session listener that answers each proposed turn with the operator's action.

    On a timeout or an error, it answers with the policy's action.
    """

    def __init__(self, context: TrialContext, send_control: Callable[[ControlInput], None]) -> None:
        self._trial_context, self._send_control = context, send_control
        self._directory = context.participant.directory
        self._events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
        self._close_event = threading.Event()
        self._thread = threading.Thread(target=self._run_event_loop, name="wizard", daemon=True)
        self._thread.start()

    def __call__(self, event: Event) -> None:
        if isinstance(event, TurnProposed | TurnCommitted):
            self._events.put(event)

    def close(self) -> None:
        self._close_event.set()
        self._events.put(None)
        self._thread.join()

    def _run_event_loop(self) -> None:
        history: list[Json] = []
        while event := self._events.get():
            if isinstance(event, TurnCommitted):
                history.append(event.turn.to_json())
            elif isinstance(event, TurnProposed):
                choice = None
                # The session blocks until it gets an action, so no error may propagate. The
                # recorder reports a full disk, and the recording shows who chose each action.
                with suppress(Exception):
                    choice = self._request_choice(event.turn, history)
                for name in (_PROPOSAL_FILE, _CHOICE_FILE):
                    with suppress(OSError):
                        (self._directory / name).unlink()
                self._send_control(choice or WizardAction(event.turn.action, by_operator=False))

    def _request_choice(self, turn: BusTurn, history: list[Json]) -> WizardAction | None:
        proposal_id = f"{self._trial_context.call_id}/{turn.number}"
        deadline = time.time() + self._trial_context.study.protocol.wizard_wait_s
        proposal = {
            "id": proposal_id,
            "participant": self._trial_context.participant.id,
            "deadline": deadline,
            "card": self._trial_context.card.display_fields,
            "history": history,
            "turn": turn.to_json(),
            "options": self._build_options(turn),
        }
        write_document(self._directory / _PROPOSAL_FILE, VERSION, proposal)
        while time.time() < deadline and not self._close_event.wait(_POLL_INTERVAL_S):
            with suppress(FileNotFoundError):
                if (choice := read_document(self._directory / _CHOICE_FILE, VERSION))[
                    "id"
                ] == proposal_id:
                    return WizardAction(ACTIONS_BY_LABEL[choice["action"]], by_operator=True)
        return None

    def _build_options(self, turn: BusTurn) -> list[Json]:
        """Return each allowed action with its probability and reply, the policy's choice first."""
        assert turn.situation and turn.utterance and turn.time
        agent = self._trial_context.bot.agent
        probabilities = turn.decision.probabilities
        tracked_turn = TrackedTurn(
            agent.start_call()[0], turn.utterance, turn.situation, turn.completeness, turn.time
        )
        ranked_actions = sorted(
            turn.situation.allowed,
            key=lambda action: (action is not turn.action, -probabilities[action]),
        )
        return [
            {
                "action": action.label,
                "chance": float(probabilities[action]),
                "reply": agent.apply_decision(tracked_turn, Decision(action, probabilities))[
                    1
                ].reply,
            }
            for action in ranked_actions
        ]


def find_pending_proposal(study: Study) -> Json | None:
    """Return the unanswered proposal with the earliest future deadline, or None."""
    proposals = []
    for path in study.participants_directory.glob(f"*/{_PROPOSAL_FILE}"):
        with suppress(FileNotFoundError):
            proposal = read_document(path, VERSION)
            if proposal["deadline"] > time.time() and not _is_answered(proposal, path.parent):
                proposals.append(proposal)
    return min(proposals, key=lambda proposal: proposal["deadline"], default=None)


def write_choice(study: Study, proposal: Json, action: str) -> None:
    choice = {"id": proposal["id"], "action": action}
    write_document(
        study.participants_directory / proposal["participant"] / _CHOICE_FILE, VERSION, choice
    )


def _is_answered(proposal: Json, directory: Path) -> bool:
    choice_path = directory / _CHOICE_FILE
    return choice_path.exists() and read_document(choice_path, VERSION)["id"] == proposal["id"]
