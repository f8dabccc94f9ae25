"""The Wizard of Oz operator's app: the dialog history and the currently allowed actions."""

import time
from itertools import repeat, takewhile

from rich.table import Column, Table
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.events import Key
from textual.widgets import Footer, OptionList, Static

from voicebot.common.printable import replace_unprintable
from voicebot.common.private_files import Json
from voicebot.study.directory import Study
from voicebot.study.wizard import find_pending_proposal, write_choice
from voicebot.tui.study.base import (
    StudyApp,
    build_heading,
    format_bot_line,
    format_caller_line,
    format_card,
)
from voicebot.tui.style import AMBER, MUTED_FOREGROUND

_POLL_INTERVAL_S = 0.05
_OPTION_KEYS = "123456789abcdefghijklmnopqrstuvwxyz"


class OperatorApp(StudyApp[None]):
    AUTO_FOCUS = "OptionList"

    def __init__(self, study: Study) -> None:
        super().__init__()
        self._study = study
        self._proposal: Json | None = None
        self._status, self._card, self._beliefs = Static(), Static(id="card"), Static()
        self._history, self._options = Static(), OptionList()

    def compose(self) -> ComposeResult:
        yield build_heading("Wizard of Oz", self._status)
        yield self._card
        yield VerticalScroll(self._history, id="history", can_focus=False)
        yield Vertical(self._beliefs, self._options, id="controls")
        yield Footer()

    def on_mount(self) -> None:
        self._card.border_title = "The participant's task"
        self.query_one("#history").anchor()
        self.set_interval(_POLL_INTERVAL_S, self.poll_proposal)

    def poll_proposal(self) -> None:
        proposal = find_pending_proposal(self._study)
        if proposal != self._proposal:
            self._proposal = proposal
            self._options.clear_options()
            if proposal:
                self._show_proposal(proposal)
        status = Text("Waiting for the caller", MUTED_FOREGROUND)
        if proposal:
            remaining_s = max(0, proposal["deadline"] - time.time())
            status = Text(
                f"{proposal['participant']}: choose within {remaining_s:.0f} s", f"bold {AMBER}"
            )
        if status != self._status.content:
            self._status.update(status)

    def on_key(self, event: Key) -> None:
        if len(event.key) == 1 and event.key in _OPTION_KEYS:
            self._select_option(_OPTION_KEYS.index(event.key))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._select_option(event.option_index)

    def _select_option(self, index: int) -> None:
        if self._proposal and index < len(options := self._proposal["options"]):
            write_choice(self._study, self._proposal, options[index]["action"])
            selected_turn = self._proposal["turn"] | options[index]
            self._history.update(_format_history([*self._proposal["history"], selected_turn]))
            self.poll_proposal()

    def _show_proposal(self, proposal: Json) -> None:
        turn = proposal["turn"]
        self._card.update(format_card(proposal["card"], "   "))
        lines = [_format_history(proposal["history"]), format_caller_line(turn["user"])]
        self._history.update(Text("\n").join(lines))
        beliefs = {slot: value or "·" for slot, value in turn["slots"].items()}
        beliefs |= {"confidence": f"{turn['user']['confidence']:.0%}", "IQ": str(turn["iq"])}
        beliefs |= {"sentiment": turn["sentiment"]["label"]}
        options = proposal["options"]
        common_prefix = _find_common_prefix([option["reply"] for option in options])
        prefix_line = Text(
            f"Each begins: {replace_unprintable(common_prefix)}" if common_prefix else "",
            MUTED_FOREGROUND,
        )
        self._beliefs.update(Text("\n").join([format_card(beliefs, "   "), prefix_line]))
        self._options.add_options(
            map(_build_option_row, _OPTION_KEYS, options, repeat(common_prefix))
        )
        self._options.highlighted = 0


def _find_common_prefix(replies: list[str]) -> str:
    """Return the leading sentences that all `replies` share, excluding each one's last."""
    sentence_groups = zip(*(reply.split(". ")[:-1] for reply in replies), strict=False)
    shared_groups = takewhile(lambda group: len(set(group)) == 1, sentence_groups)
    return "".join(f"{group[0]}. " for group in shared_groups)


def _build_option_row(key: str, option: Json, common_prefix: str) -> Table:
    row = Table.grid(Column(width=3), Column(width=29), Column(width=5), Column())
    reply = Text(replace_unprintable(option["reply"].removeprefix(common_prefix)), MUTED_FOREGROUND)
    row.add_row(
        Text(f" {key}", f"bold {AMBER}"), option["action"], f"{option['chance']:.0%}", reply
    )
    return row


def _format_history(turns: list[Json]) -> Text:
    lines = []
    for turn in turns:
        lines += [format_caller_line(turn["user"])] if turn["user"] else []
        lines.append(format_bot_line(turn))
    return Text("\n").join(lines)
