"""One rater's annotation state. Each change is saved immediately and can be undone."""

from dataclasses import dataclass, replace
from random import Random
from typing import Any, Literal

from scipy.special import entr

from voicebot.audio.samples import Samples
from voicebot.common.private_files import Json
from voicebot.estimators.sentiment import Label
from voicebot.recording import format
from voicebot.recording.reader import RecordedCall
from voicebot.study.directory import NoCallsError, Study
from voicebot.study.labels import Rating, TurnKey, get_rater_path, read_ratings, write_ratings

AnnotationOrder = Literal["uncertain", "random", "recorded"]


@dataclass(frozen=True)
class AnnotationItem:
    call: RecordedCall
    turn_index: int  # into `call.turns`

    @property
    def turn(self) -> Json:
        return self.call.turns[self.turn_index]

    @property
    def key(self) -> TurnKey:
        return self.call.study["call"], self.turn["turn"]

    def read_audio(self, with_prompt: bool) -> Samples | None:
        """Return the user's speech, or None if the turn has none.

        With `with_prompt`, return the mix of both channels from the start of the preceding prompt.
        """
        details = self.call.details
        speech = details[self.turn_index]["speech"]
        if not with_prompt:
            return self.call.read_audio(format.AEC_OUTPUT_FILE, *speech) if speech else None
        start = details[self.turn_index - 1]["reply"]
        stop = speech[1] if speech else details[self.turn_index]["reply"]
        return self.call.read_mixed_audio(start, stop)


class AnnotationSession:
    """A cursor over a study's turns, with one rater's ratings. Requires the rater's lock."""

    def __init__(self, study: Study, rater: str, order: AnnotationOrder) -> None:
        self.rater = rater
        self._path = get_rater_path(study, rater)
        self._stat_fingerprint = self._get_stat_fingerprint()
        self.ratings = read_ratings(self._path)
        calls = [call for call in study.list_calls() if len(call.turns) > 1]
        if not calls:
            raise NoCallsError
        if order == "uncertain":
            calls.sort(key=compute_sentiment_entropy, reverse=True)
        elif order == "random":
            Random(f"{study.protocol.seed}/{rater}").shuffle(calls)
        self.items = [
            AnnotationItem(call, index) for call in calls for index in range(1, len(call.turns))
        ]
        is_rated = list(map(self._is_fully_rated, self.items))
        self.item_index = 0 if all(is_rated) else is_rated.index(False)
        self.completed_count = sum(is_rated)
        self._undo_stack: list[tuple[int, Rating]] = []

    @property
    def current_item(self) -> AnnotationItem:
        return self.items[self.item_index]

    def get_rating(self, item: AnnotationItem) -> Rating:
        return self.ratings.get(item.key, Rating())

    def move_cursor(self, offset: int) -> None:
        self.item_index = min(max(self.item_index + offset, 0), len(self.items) - 1)

    def move_to_adjacent_call(self, direction: Literal[-1, 1]) -> None:
        """Move to the first turn of the next (`direction` 1) or previous (-1) call."""
        remaining_turns = len(self.current_item.call.turns) - self.current_item.turn_index
        self.move_cursor(remaining_turns if direction > 0 else -self.current_item.turn_index)
        self.move_cursor(1 - self.current_item.turn_index)

    def update_rating(self, **changes: Any) -> None:
        """Save `changes` to the current rating, and advance if they complete sentiment and IQ."""
        self._reload_ratings()
        previous_rating = self.get_rating(self.current_item)
        was_complete = self._is_fully_rated(self.current_item)
        self._save_rating(replace(previous_rating, **changes))
        self._undo_stack.append((self.item_index, previous_rating))
        if self._is_fully_rated(self.current_item) and not was_complete:
            self.move_cursor(1)

    def undo_rating(self) -> None:
        if self._undo_stack:
            self._reload_ratings()
            self.item_index, previous_rating = self._undo_stack[-1]
            self._save_rating(previous_rating)
            self._undo_stack.pop()

    def _reload_ratings(self) -> None:
        """Reread the ratings file if another program has modified it, to preserve those edits."""
        if (fingerprint := self._get_stat_fingerprint()) != self._stat_fingerprint:
            self.ratings, self._stat_fingerprint = read_ratings(self._path), fingerprint
            self.completed_count = sum(map(self._is_fully_rated, self.items))

    def _get_stat_fingerprint(self) -> tuple[int, int] | None:
        file_stat = self._path.stat() if self._path.exists() else None
        return (file_stat.st_mtime_ns, file_stat.st_size) if file_stat else None

    def _save_rating(self, rating: Rating) -> None:
        ratings = self.ratings | {self.current_item.key: rating}
        was_complete = self._is_fully_rated(self.current_item)
        write_ratings(self._path, ratings)
        self.ratings, self._stat_fingerprint = ratings, self._get_stat_fingerprint()
        self.completed_count += self._is_fully_rated(self.current_item) - was_complete

    def _is_fully_rated(self, item: AnnotationItem) -> bool:
        rating = self.get_rating(item)
        return rating.sentiment is not None and rating.iq is not None


def compute_sentiment_entropy(call: RecordedCall) -> float:
    """Return the mean entropy, in nats, of the sentiment probabilities of `call`'s turns."""
    sentiments = [turn["sentiment"] for turn in call.turns if turn["sentiment"]]
    probabilities = [[sentiment[label] for label in Label] for sentiment in sentiments]
    return float(entr(probabilities).sum(axis=1).mean())
