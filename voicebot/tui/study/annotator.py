"""The annotation app. It hides estimates, conditions, other raters' labels and later turns."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.widgets import Footer, Input, Static

from voicebot.common.errors import InputError
from voicebot.common.printable import replace_unprintable
from voicebot.estimators.iq import MAX_IQ, MIN_IQ
from voicebot.estimators.sentiment import Label
from voicebot.study.annotation import AnnotationItem, AnnotationSession
from voicebot.study.player import AudioPlayer
from voicebot.tui.study.base import StudyApp, build_heading, format_bot_line, format_caller_line
from voicebot.tui.style import AMBER, BACKGROUND, FOREGROUND, MUTED_FOREGROUND, RED

_SENTIMENT_KEYS = {"j": Label.NEGATIVE, "k": Label.NEUTRAL, "l": Label.POSITIVE}
_SENTIMENT_GUIDE = (
    "By the voice. Negative: impatient, disappointed, angry. Positive: glad, excited."
)
_IQ_GUIDE = "Of the call so far: 5 satisfied, 1 extremely unsatisfied. Start at 5; move by 1."


class AnnotatorApp(StudyApp[None]):
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(key, f"set_sentiment('{label}')", show=False)
            for key, label in _SENTIMENT_KEYS.items()
        ),
        *(Binding(str(iq), f"set_iq({iq})", show=False) for iq in range(MIN_IQ, MAX_IQ + 1)),
        Binding("space", "play_audio(False)", "Play"),
        Binding("p", "play_audio(True)", "With prompt"),
        Binding("u", "undo_rating", "Undo"),
        Binding("left", "move_cursor(-1)", "Turn", key_display="←→"),
        Binding("right", "move_cursor(1)", show=False),
        Binding("up", "move_to_call(-1)", "Call", key_display="↑↓"),
        Binding("down", "move_to_call(1)", show=False),
        Binding("a", "accept_transcript", show=False),
        Binding("e", "edit_transcript", show=False),
        Binding("escape", "stop_editing", show=False),
    ]

    def __init__(self, annotation: AnnotationSession, player: AudioPlayer) -> None:
        super().__init__()
        self._annotation, self._player = annotation, player
        self._status, self._history, self._form = Static(), Static(), Static()
        self._correction_input = Input(id="correction", select_on_focus=False, disabled=True)
        self._last_played_item: AnnotationItem | None = None
        self._error_message = player.error_message

    def compose(self) -> ComposeResult:
        yield build_heading(f"Rater {self._annotation.rater}", self._status)
        yield VerticalScroll(self._history, id="history", can_focus=False)
        yield Vertical(self._form, self._correction_input, id="controls")
        yield Footer()

    def on_mount(self) -> None:
        self.query_one("#history").anchor()
        self._update_view()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._correction_input.disabled or action in ("stop_editing", "quit")

    def action_set_sentiment(self, label: str) -> None:
        self._apply_change(lambda: self._annotation.update_rating(sentiment=Label(label)))

    def action_set_iq(self, iq: int) -> None:
        self._apply_change(lambda: self._annotation.update_rating(iq=iq))

    def action_accept_transcript(self) -> None:
        self._apply_change(
            lambda: self._annotation.update_rating(transcript=self._get_transcript())
        )

    def action_undo_rating(self) -> None:
        self._apply_change(self._annotation.undo_rating)

    def action_move_cursor(self, offset: int) -> None:
        self._annotation.move_cursor(offset)
        self._update_view()

    def action_move_to_call(self, direction: int) -> None:
        self._annotation.move_to_adjacent_call(1 if direction > 0 else -1)
        self._update_view()

    def action_play_audio(self, with_prompt: bool) -> None:
        self._player.play_audio(self._annotation.current_item.read_audio(with_prompt))

    def action_edit_transcript(self) -> None:
        self._correction_input.value = replace_unprintable(self._get_transcript())
        self._correction_input.disabled, self._correction_input.display = False, True
        self.set_focus(self._correction_input)
        self._correction_input.action_end()

    def action_stop_editing(self) -> None:
        self._correction_input.disabled, self._correction_input.display = True, False
        self.set_focus(None)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_stop_editing()
        self._apply_change(lambda: self._annotation.update_rating(transcript=event.value.strip()))

    def _get_transcript(self) -> str:
        item = self._annotation.current_item
        corrected = self._annotation.get_rating(item).transcript
        return str(item.turn["user"]["text"]) if corrected is None else corrected

    def _apply_change(self, change: Callable[[], None]) -> None:
        try:
            change()
            self._error_message = self._player.error_message
        except OSError as error:
            self._error_message = f"Not saved: {error.strerror}. Fix the cause, then retry."
        except InputError as error:
            self._error_message = f"Not saved: {error}"
        self._update_view()

    def _update_view(self) -> None:
        annotation, item = self._annotation, self._annotation.current_item
        position = f"turn {item.turn_index} of {len(item.call.turns) - 1}"
        self._status.update(
            Text(f"{position} · {annotation.completed_count} of {len(annotation.items)} labelled")
        )
        lines = [format_bot_line(item.call.turns[0])]
        for index in range(1, item.turn_index + 1):
            history_item = AnnotationItem(item.call, index)
            rating = annotation.get_rating(history_item)
            labels = [rating.sentiment, rating.iq and f"IQ {rating.iq}"]
            line = format_caller_line(history_item.turn["user"], rating.transcript)
            lines.append(line + Text("".join(f"  {label}" for label in labels if label), AMBER))
            lines += [format_bot_line(history_item.turn)] if index < item.turn_index else []
        lines[-1].stylize("reverse", 0, len("caller"))
        self._history.update(Text("\n").join(lines))
        self._form.update(Text("\n").join(self._build_form_rows(item)))
        if item != self._last_played_item:
            self._last_played_item = item
            self.action_play_audio(with_prompt=False)

    def _build_form_rows(self, item: AnnotationItem) -> list[Text]:
        rating = self._annotation.get_rating(item)
        sentiment_hints = [
            _format_key_hint(key, label, label is rating.sentiment)
            for key, label in _SENTIMENT_KEYS.items()
        ]
        iq_hints = [
            _format_key_hint(str(iq), "", iq == rating.iq) for iq in range(MIN_IQ, MAX_IQ + 1)
        ]
        is_accepted = rating.transcript == item.turn["user"]["text"]
        is_corrected = rating.transcript is not None and not is_accepted
        transcript_hints = [
            _format_key_hint("a", "are right", is_accepted),
            _format_key_hint("e", "edit", is_corrected),
        ]
        return [
            Text.assemble(("Words      ", "bold"), *transcript_hints),
            Text.assemble(("Sentiment  ", "bold"), *sentiment_hints),
            Text(_SENTIMENT_GUIDE, MUTED_FOREGROUND),
            Text.assemble(("IQ         ", "bold"), *iq_hints),
            Text(_IQ_GUIDE, MUTED_FOREGROUND),
            *([Text(replace_unprintable(self._error_message), RED)] if self._error_message else []),
        ]


def _format_key_hint(key: str, description: str, is_selected: bool) -> Text:
    text = Text.assemble(
        (f" {key} ", f"bold {AMBER}"), (f"{description} " if description else "", FOREGROUND)
    )
    if is_selected:
        text.stylize(f"{BACKGROUND} on {AMBER}")
    return text + " "
