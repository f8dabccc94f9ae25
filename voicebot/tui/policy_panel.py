"""The panel that shows the policy's action probabilities and the masked actions."""

from collections.abc import Collection, Iterator
from itertools import groupby

from rich.text import Text

from voicebot.domains.bus.actions import Action
from voicebot.tui.panel import Panel
from voicebot.tui.style import FOREGROUND, MUTED_FOREGROUND, VIOLET, render_bar, render_row


class PolicyPanel(Panel):
    BORDER_TITLE = "Policy"

    def render_rows(self, width: int) -> Iterator[Text]:
        turn = self.turn_events[-1].turn
        probabilities = turn.decision.probabilities
        # The selected action ranks first, since exploration may select an improbable one.
        ranked_actions = sorted(
            probabilities, key=lambda action: (action is not turn.action, -probabilities[action])
        )
        top_actions = ranked_actions[: max(1, self.size.height * 2 // 3)]
        for action in top_actions:
            yield _render_action_row(action, probabilities[action], action is turn.action, width)
        if turn.situation and (max_lines := self.size.height - len(top_actions)) > 0:
            lines = _format_masked_actions(turn.situation.allowed).wrap(self.app.console, width)
            if len(lines) > max_lines:
                lines[max_lines - 1].append(lines[max_lines]).truncate(width, overflow="ellipsis")
            yield from lines[:max_lines]


def _render_action_row(action: Action, probability: float, is_selected: bool, width: int) -> Text:
    label_style = f"bold {FOREGROUND}" if is_selected else MUTED_FOREGROUND
    bar = render_bar(probability, max(1, width - 32), VIOLET if is_selected else MUTED_FOREGROUND)
    gauge = Text.assemble(bar, f"{probability:5.0%}")
    return render_row(Text.assemble((action.label, label_style)), gauge, width)


def _format_masked_actions(allowed_actions: Collection[Action]) -> Text:
    """Format the masked actions grouped by dialog act, as in "ask origin/time, give_trip".

    Masked prompt variants of an allowed act and slot are listed last.
    """
    masked = [
        action for action in Action if action not in allowed_actions and action is not Action.GREET
    ]
    allowed_pairs = {(action.move, action.slot) for action in allowed_actions}
    variants = [action for action in masked if (action.move, action.slot) in allowed_pairs]
    non_variants = [action for action in masked if action not in variants]
    names = []
    for dialog_act, actions in groupby(non_variants, lambda action: action.move):
        slots = dict.fromkeys(str(action.slot) for action in actions)
        is_fully_masked = all(action.move is not dialog_act for action in allowed_actions)
        names.append(dialog_act if is_fully_masked else f"{dialog_act} {'/'.join(slots)}")
    names += [action.label for action in variants]
    return Text.assemble(
        (f"{len(masked)} masked: ", FOREGROUND), (", ".join(names), MUTED_FOREGROUND)
    )
