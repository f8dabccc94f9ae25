"""The panel that shows sentiment, Interaction Quality and reward for each turn."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from voicebot.domains.bus.actions import Action
from voicebot.estimators.sentiment import Label, Sentiment
from voicebot.policy.episodes import build_episode
from voicebot.policy.rewards import Reward
from voicebot.tui.panel import Panel
from voicebot.tui.style import (
    AMBER,
    BLUE,
    DIM_FOREGROUND,
    FOREGROUND,
    GREEN,
    MUTED_FOREGROUND,
    RED,
    render_row,
    render_sparkline,
)

_SENTIMENT_COLOURS = {Label.NEGATIVE: RED, Label.NEUTRAL: BLUE, Label.POSITIVE: GREEN}
_IQ_COLOURS = {1: RED, 2: RED, 3: AMBER, 4: GREEN, 5: GREEN}
_MIN_PROBABILITY_CHANGE = 0.05
_LABEL_WIDTH = 21  # columns left of a sparkline


class CallerPanel(Panel):
    BORDER_TITLE = "Caller"

    def __init__(self, reward: Reward) -> None:
        super().__init__()
        self._reward = reward

    def render_rows(self, width: int) -> Iterator[Text]:
        turns = [event.turn for event in self.turn_events]
        observations = [turn.situation for turn in turns if turn.situation]
        if not observations:
            for label in ("mood", "", "IQ", "reward"):
                placeholder = "·" if label else ""
                yield Text.assemble((f"{label:7}", MUTED_FOREGROUND), (placeholder, DIM_FOREGROUND))
            return
        sentiments = [observation.sentiment for observation in observations]
        yield _render_sentiment_row(sentiments, width)
        yield _format_channel_contributions(sentiments)
        yield _render_iq_row([observation.iq for observation in observations], width)
        has_ended = turns[-1].action is Action.GOODBYE
        rewards = self._reward(build_episode(turns, turns[-1].success, ended=has_ended))
        yield render_row(
            Text.assemble(("reward ", MUTED_FOREGROUND), (f"{rewards[-1]:+.1f}", FOREGROUND)),
            Text.assemble(("this call ", MUTED_FOREGROUND), (f"{sum(rewards):+.1f}", FOREGROUND)),
            width,
        )


def _render_sentiment_row(sentiments: Sequence[Sentiment], width: int) -> Text:
    latest = sentiments[-1]
    estimate = f"{latest.label} {latest.label_probability:.0%}"
    return render_row(
        Text.assemble(("mood   ", MUTED_FOREGROUND), (estimate, _SENTIMENT_COLOURS[latest.label])),
        render_sparkline(map(_build_sentiment_column, sentiments), width - _LABEL_WIDTH),
        width,
    )


def _render_iq_row(iq_scores: Sequence[int], width: int) -> Text:
    latest = iq_scores[-1]
    columns = (((iq - 1) / 4, _IQ_COLOURS[iq]) for iq in iq_scores)
    return render_row(
        Text.assemble(("IQ     ", MUTED_FOREGROUND), (f"{latest} of 5", _IQ_COLOURS[latest])),
        render_sparkline(columns, width - _LABEL_WIDTH),
        width,
    )


def _build_sentiment_column(sentiment: Sentiment) -> tuple[float, str]:
    return (1 + sentiment.positive - sentiment.negative) / 2, _SENTIMENT_COLOURS[sentiment.label]


def _format_channel_contributions(sentiments: Sequence[Sentiment]) -> Text:
    """Format each channel's contribution to the probability of negative sentiment.

    An arrow marks the channel that contributed most to the change since the previous turn.
    """
    current = sentiments[-1].channels
    previous = sentiments[-2].channels if len(sentiments) > 1 else {}
    deltas = {channel: value - previous.get(channel, 0) for channel, value in current.items()}
    total_delta = sum(deltas.values())
    dominant_channel = None
    if abs(total_delta) >= _MIN_PROBABILITY_CHANGE:
        dominant_channel = max(deltas, key=lambda channel: deltas[channel] * total_delta)
    arrow, colour = ("▲", RED) if total_delta > 0 else ("▼", GREEN)
    return Text("  ").join(
        Text(f"{arrow}{channel} {value:.0%}", colour)
        if channel == dominant_channel
        else Text(f"{channel} {value:.0%}", MUTED_FOREGROUND)
        for channel, value in current.items()
    )
