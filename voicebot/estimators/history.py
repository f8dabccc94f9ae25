"""Dialog history features for the estimators, shared by live, simulated and imported calls."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from voicebot.asr.recognition import Status
from voicebot.estimators.exchange import Activity, Exchange

WINDOW_SIZE = 3

# Ultes et al. (2017), Table 1: the exchange, the whole call (#, %, Mean), then the window ({}).
IQ_PARAMETERS = (
    "ASRRecognitionStatus",
    "ASRConfidence",
    "RePrompt?",
    "ActivityType",
    "Confirmation?",
    "MeanASRConfidence",
    "#Exchanges",
    "#ASRSuccess",
    "%ASRSuccess",
    "#ASRRejections",
    "%ASRRejections",
    "{Mean}ASRConfidence",
    "{#}ASRSuccess",
    "{#}ASRRejections",
    "{#}RePrompts",
    "{#}SystemQuestions",
)
# Shi and Yu (2018), section 5.2.
DIALOGIC_FEATURES = (
    "interruption",
    "button usage",
    "repetition",
    "start over",
    "total interruptions",
    "total button usages",
    "total repetitions",
    "total start overs",
)
# Additional inputs of the bundled sentiment model. A "lately" feature is an exponentially decayed
# sum over previous turns. Model files store these strings.
ERROR_FEATURES = (
    "not understood",
    "denial",
    "restatement",
    "silence",
    "not understood lately",
    "denials lately",
    "restatements lately",
    "silences lately",
    "repetitions lately",
)

_DECAY_FACTOR = 0.75
_STATUS_CODE = {Status.SUCCESS: 0, Status.NO_MATCH: 1, Status.NO_INPUT: 2}
_DENIAL_PATTERN = re.compile(r"\W*(no|nope|not|wrong|incorrect)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class History:
    window: tuple[Exchange, ...] = ()
    exchange_count: int = 0
    success_count: int = 0
    rejection_count: int = 0
    confidence_sum: float = 0.0  # over the successes
    dialogic_features: tuple[float, ...] = (0,) * len(DIALOGIC_FEATURES)
    error_features: tuple[float, ...] = (0,) * len(ERROR_FEATURES)

    def with_exchange(self, exchange: Exchange) -> "History":
        is_success = exchange.status is Status.SUCCESS
        is_rejection = exchange.status is Status.NO_MATCH
        is_repetition = exchange.reprompt or exchange.asked_to_repeat
        events = (exchange.barge_in, exchange.button, is_repetition, exchange.start_over)
        totals = (
            total + event for total, event in zip(self.dialogic_features[4:], events, strict=True)
        )
        is_no_input = exchange.status is Status.NO_INPUT
        errors = (is_rejection, _is_denial(exchange), self._is_restatement(exchange), is_no_input)
        previous_errors = (*self.error_features[:4], self.dialogic_features[2])
        decayed_sums = (
            _DECAY_FACTOR * decayed_sum + error
            for decayed_sum, error in zip(self.error_features[4:], previous_errors, strict=True)
        )
        return History(
            window=(*self.window[1 - WINDOW_SIZE :], exchange),
            exchange_count=self.exchange_count + 1,
            success_count=self.success_count + is_success,
            rejection_count=self.rejection_count + is_rejection,
            confidence_sum=self.confidence_sum + is_success * exchange.confidence,
            dialogic_features=(*map(float, events), *totals),
            error_features=(*map(float, errors), *decayed_sums),
        )

    @property
    def last_exchange(self) -> Exchange:
        return self.window[-1]

    @property
    def iq_parameters(self) -> tuple[float, ...]:
        """Return the values of IQ_PARAMETERS.

        A confirmation also counts as a question, and a rejection is a no-match.
        """
        last = self.last_exchange
        confidences = [item.confidence for item in self.window if item.status is Status.SUCCESS]
        return (
            _STATUS_CODE[last.status],
            last.confidence,
            last.reprompt,
            last.activity is not Activity.STATEMENT,
            last.activity is Activity.CONFIRMATION,
            self.confidence_sum / max(self.success_count, 1),
            self.exchange_count,
            self.success_count,
            self.success_count / self.exchange_count,
            self.rejection_count,
            self.rejection_count / self.exchange_count,
            sum(confidences) / max(len(confidences), 1),
            len(confidences),
            sum(item.status is Status.NO_MATCH for item in self.window),
            sum(item.reprompt for item in self.window),
            sum(item.activity is not Activity.STATEMENT for item in self.window),
        )

    def _is_restatement(self, exchange: Exchange) -> bool:
        """Return whether `exchange` answers a question by repeating a recent utterance.

        A command repeated after a statement ("next", "next") is not a restatement.
        """
        words = set(exchange.text.casefold().split())
        previous_word_sets = (set(item.text.casefold().split()) for item in self.window)
        return exchange.activity is Activity.QUESTION and any(
            len(words & previous) > 0.6 * len(words | previous) for previous in previous_word_sets
        )


def _is_denial(exchange: Exchange) -> bool:
    return exchange.activity is Activity.CONFIRMATION and bool(_DENIAL_PATTERN.match(exchange.text))


def iter_histories(call: Iterable[Exchange]) -> Iterator[History]:
    """Yield the history after each exchange of `call`."""
    history = History()
    for exchange in call:
        history = history.with_exchange(exchange)
        yield history
