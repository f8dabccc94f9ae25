"""Per-slot evidence of one turn, aggregated over the ASR N-best list."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from voicebot.asr.recognition import Recognition
from voicebot.dialog.frame import Intent
from voicebot.dialog.n_best import MIN_EVIDENCE_PROBABILITY, NBestFrames
from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.domains.bus.actions import PLACE_SLOTS, Slot
from voicebot.domains.bus.context_parsing import is_stop_code, parse_in_context
from voicebot.domains.bus.frame import PlaceMention, SemanticFrame
from voicebot.domains.bus.mask import MIN_CANDIDATE_CONFIDENCE
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.domains.bus.state import BusState, TravelTime
from voicebot.domains.bus.travel_time import (
    build_travel_time,
    complete_partial_time,
    infer_time_mention,
)
from voicebot.transit.places.place import Place
from voicebot.transit.preferences import Preferences

# Below this confidence, an unknown name for an unrequested slot is probably noise.
MIN_RELIABLE_ASR_CONFIDENCE = 0.7


@dataclass(frozen=True)
class NluEvidence:
    frame: SemanticFrame  # of the top hypothesis, with any bare place assigned to a slot
    confidence: float
    intents: frozenset[str]
    values: dict[Slot, dict[Hashable, float]]
    partial_time: TimeMention | None
    is_closing: bool = False
    is_partial: bool = False  # the turn has words that the parser could not explain
    text: str = ""  # of the top hypothesis

    @property
    def unknown_places(self) -> dict[Slot, str]:
        """Return the names whose matches, if any, are too weak to be offered for confirmation."""
        mentions = {slot: getattr(self.frame, slot) for slot in PLACE_SLOTS}
        return {
            slot: mention.text
            for slot, mention in mentions.items()
            if mention and mention.total_match_score < MIN_CANDIDATE_CONFIDENCE
        }

    def is_partial_match(self, slot: Slot) -> bool:
        mention: PlaceMention | None = getattr(self.frame, slot)
        return mention is not None and mention.is_partial_match

    @property
    def has_preferences(self) -> bool:
        frame = self.frame
        return bool(frame.via) or {frame.preferences, frame.lifted_preferences} != {Preferences()}

    @property
    def has_stop_code(self) -> bool:
        mentions = (self.frame.origin, self.frame.destination)
        return any(mention and is_stop_code(mention) for mention in mentions)

    @property
    def is_understood(self) -> bool:
        other_intents = self.intents - {Intent.INFORM}
        has_selection = self.frame.choice_index is not None or self.frame.denied is not None
        return bool(
            other_intents
            or self.values
            or self.partial_time
            or has_selection
            or self.has_preferences
            or self.frame.requests
            or self.frame.direction
            or self.frame.toward
            or self.frame.disputed_slot
        )


def aggregate_hypotheses(
    recognition: Recognition,
    dialog: BusState,
    nlu_parser: NluParser,
    now: datetime,
    zone: tzinfo,
) -> NluEvidence:
    frames = [
        parse_in_context(hypothesis.text, dialog, nlu_parser)
        for hypothesis in recognition.hypotheses
    ]
    frames[0] = _drop_unlikely_requests(frames, recognition)
    times = [infer_time_mention(frame, dialog, now, zone) for frame in frames]
    if dialog.task.is_question:
        times = [time and complete_partial_time(time, now) for time in times]
    n_best = NBestFrames(frames, [hypothesis.probability for hypothesis in recognition.hypotheses])
    is_closing = n_best.is_closing(expects_closing=dialog.is_answered)
    # An answer changes nothing, so a question is answered whatever else its turn contains.
    is_question = dialog.task.is_question and bool(frames[0].requests)
    is_partial = n_best.is_partial() and not is_question
    values: defaultdict[Slot, dict[Hashable, float]] = defaultdict(lambda: defaultdict(float))
    for frame, time, hypothesis in zip(frames, times, recognition.hypotheses, strict=True):
        if is_closing or (frame.unexplained_words and not (is_partial or is_question)):
            continue
        travel_time = build_travel_time(time, now, zone) if time else None
        for slot, value, score in _iter_slot_values(frame, travel_time, dialog):
            if hypothesis.probability > 0:
                values[slot][value] += hypothesis.probability * score
    partial_time = times[0] if times[0] and not times[0].kind else None
    if partial_time and partial_time.unclear:
        values.pop("time", None)
    significant_values = {
        slot: weights
        for slot, weights in values.items()
        if sum(weights.values()) >= MIN_EVIDENCE_PROBABILITY
    }
    return NluEvidence(
        frames[0],
        recognition.confidence,
        n_best.select_intents(is_closing),
        significant_values,
        partial_time,
        is_closing,
        is_partial,
        recognition.text,
    )


def _drop_unlikely_requests(frames: list[SemanticFrame], recognition: Recognition) -> SemanticFrame:
    """Return the top frame, without its questions and preferences if they are probably noise."""
    top = frames[0]
    probability = sum(
        hypothesis.probability
        for frame, hypothesis in zip(frames, recognition.hypotheses, strict=True)
        if (frame.requests, frame.preferences) == (top.requests, top.preferences)
    )
    if probability >= MIN_EVIDENCE_PROBABILITY:
        return top
    none = Preferences()
    return replace(top, requests=(), preferences=none, lifted_preferences=none, via=None)


def _iter_slot_values(
    frame: SemanticFrame, time: TravelTime | None, dialog: BusState
) -> Iterator[tuple[Slot, Hashable, float]]:
    prompt = dialog.prompt
    if frame.choice_index is not None and prompt.action.slot:
        yield prompt.action.slot, prompt.choices[frame.choice_index], 1.0
        return
    for slot in PLACE_SLOTS:
        if mention := getattr(frame, slot):
            scores = _intersect_with_tied_places(mention, dialog.slots[slot].tied_values)
            for place, score in scores.items():
                yield slot, place, score
    if frame.route:
        yield "route", frame.route, 1.0
    if time:
        yield "time", time, 1.0


def _intersect_with_tied_places(
    mention: PlaceMention, tied_places: tuple[Place, ...]
) -> dict[Place, float]:
    """Return the match scores of `mention`, restricted to `tied_places` if those match well.

    After "Forbes", "Murray" selects the place that matches both.
    """
    scores = {match.place: match.match_score for match in mention.matches}
    shared_scores = {place: scores[place] for place in tied_places if place in scores}
    if not shared_scores or max(shared_scores.values()) < max(scores.values()) / 2:
        return scores
    return {
        place: score * sum(scores.values()) / sum(shared_scores.values())
        for place, score in shared_scores.items()
    }
