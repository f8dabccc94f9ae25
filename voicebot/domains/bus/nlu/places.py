"""Extraction of place names from a tagged sentence, and their assignment to slots."""

import re
from dataclasses import replace
from itertools import pairwise

from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.nlu.sentence import Sentence, compile_phrase
from voicebot.dialog.nlu.vocabulary import OUT_OF_DOMAIN_WORDS, parse_word_set
from voicebot.domains.bus.frame import PlaceMention
from voicebot.domains.bus.nlu.name_spans import (
    SELF_REPAIR_WORDS,
    NameSpan,
    build_span_key,
    list_name_spans,
    tag_place_markers,
)
from voicebot.domains.bus.nlu.place_qualifiers import apply_qualifiers
from voicebot.domains.bus.nlu.span_repair import assign_missing_end, split_off_narrative
from voicebot.domains.bus.nlu.vocabulary import COMMON_WORDS, NEUTRAL_WORDS, QUESTION_WORDS
from voicebot.text.tokenizer import Token
from voicebot.transit.places.categories import INSTITUTION_WORDS
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.name_index import NameIndex
from voicebot.transit.places.names import STATION_TYPES, build_name_key

_BEFORE_HEADSIGN = parse_word_set("a an the any last 1st <soonest> <previous> <time> <direction>")
_NAME_NEIGHBORS = {"<from>", "<to>", "<via>", "<toward>", "and", "at"}
_INTRODUCERS = {"", "the", "said", "mean", "meant", "its", "is", "at", "in", "on", "near", "for"}
_CORRECTION_VERBS = {"need", "want", "wanted"}
_UNPRONOUNCEABLE = re.compile(r"^[^aeiouy\d]{4,}$|[bcdfgjklmnpqvwxz]{5}|(.)\1\1|^(..)\2\2")
_BEFORE_STREET = compile_phrase(
    r"(\S+)(?: run)? (?:street|st|avenue|ave|road|rd|boulevard|lane|hall)"
)
# Common adjectives that also start names: "Good Samaritan", "Best Buy".
_ADJECTIVE_NAME = compile_phrase(
    r"(?:(?P<marker><to>|<from>|at) (?:the )?)?(?P<adjective>good|great|best|fine) (?P<noun>[a-z]+)"
)
_MIN_CONFIDENT_MATCH_SCORE = 0.7
_MIN_UNMARKED_MATCH_SCORE = 0.85  # in a question, for a span with no preposition
_BEFORE_PREDICATE = {
    "i", "im", "ive", "ill", "you", "we", "it", "can", "could", "would", "will", "so",
}  # fmt: skip


def extract_places(
    sentence: Sentence,
    expected_slot: ExpectedSlot,
    gazetteer: Gazetteer,
    question_words: frozenset[str],
) -> tuple[dict[str, PlaceMention], set[Token]]:
    """Return the mentions by their field in `SemanticFrame`, and the unused content tokens.

    A span of `question_words` is in a question, where most unknown words are not names.
    """
    tag_place_markers(sentence, expected_slot, is_question=bool(question_words))
    name_words = _find_common_word_names(sentence, gazetteer.index)
    if question_words:
        _tag_question_words(sentence, question_words, name_words)
    remark_words = OUT_OF_DOMAIN_WORDS.intersection(sentence.words) - name_words
    unused = {token for token in sentence.tokens if token.word in remark_words - NEUTRAL_WORDS}
    spans = [
        _resolve_toward_slot(span, expected_slot)
        for full_span in list_name_spans(sentence, name_words, gazetteer.index)
        for span in split_off_narrative(full_span, gazetteer)
    ]
    if len(spans) > 1 and not question_words:
        spans = assign_missing_end(spans, gazetteer)
    # With both ends marked the turn is a request, whatever other words it has.
    is_request = {"origin", "destination"} <= {span.slot for span in spans}
    is_clause = any(span.previous_word in _BEFORE_PREDICATE for span in spans)
    if len(spans) == 1 and not spans[0].slot and sentence.words[-1] == spans[0].next_word == "<to>":
        spans = [replace(spans[0], slot="origin", has_weak_marker=True)]  # "Oakland to"
    candidates, headsigns = [], []
    for span in spans:
        if question_words.issuperset(span.text.split()):
            mention = _find_place_in_question(span, gazetteer)
        else:
            is_marked = is_request and span.slot and not span.has_weak_marker
            is_out_of_domain = bool(remark_words) and not is_marked
            mention = _build_place_mention(span, expected_slot, is_out_of_domain, gazetteer)
            if mention and _is_remark(span, expected_slot, is_clause, is_request):
                is_exact = gazetteer.index.find_exact_matches(build_span_key(span.tokens))
                mention = mention if mention.matches and (is_exact or span.slot) else None
        if mention:
            candidates.append((span, mention))
        elif span.previous_word == "<route>" and (matches := gazetteer.find_places(span.text)):
            headsigns.append((span, PlaceMention(span.text, matches)))
        else:
            unused.update(span.tokens)
    # A place in a question answers the open prompt only if it comes first: "Oakland, is it far".
    is_answer = not question_words or any(not span.previous_word for span, _ in candidates)
    assigned, discarded = _assign_place_slots(candidates, expected_slot if is_answer else None)
    if "place" in assigned and assigned["place"][0].previous_word == "<route>":
        headsigns.append(assigned.pop("place"))
    for span, mention in headsigns:  # "the 69 Trafford", but "the 61C Forbes and Murray"
        is_stop = {"and", "stop"} & set(build_name_key(span.text))
        if is_stop or is_confident_mention(mention):
            assigned.setdefault("place" if is_stop else "toward", (span, mention))
    mentions = {
        slot: apply_qualifiers(mention, sentence, gazetteer)
        for slot, (_, mention) in assigned.items()
    }
    if "place" in mentions and not is_confident_mention(mentions["place"]):
        discarded += [] if _is_long_correction(*assigned["place"]) else [assigned["place"][0]]
    unused.update(token for span in discarded for token in span.tokens)
    if "destination" not in mentions and (event := _find_event_destination(sentence)):
        mentions["destination"] = event
    return mentions, unused


def is_confident_mention(mention: PlaceMention | None) -> bool:
    return mention is not None and mention.total_match_score >= _MIN_CONFIDENT_MATCH_SCORE


def _is_long_correction(span: NameSpan, mention: PlaceMention) -> bool:
    """Return whether `span` is a place even if its match is a guess: "no, Midtown Penn Station"."""
    return span.previous_word == "<no>" and len(span.text.split()) > 2 and bool(mention.matches)


def _find_event_destination(tagged: Sentence) -> PlaceMention | None:
    """Return an event that is named in place of its venue, as unknown: "to the Hawks game"."""
    for previous, token in pairwise(tagged.tokens):
        article, _, name = token.surface_form.partition(" ")
        if (previous.word, token.word, article) == ("<to>", "<reason>", "the") and " " in name:
            return PlaceMention(name, ())
    return None


def _tag_question_words(
    sentence: Sentence, question_words: frozenset[str], name_words: set[str]
) -> None:
    """Tag the common words of a question, so that they are no part of a name span."""
    street_words = {match[1] for match in _BEFORE_STREET.finditer(sentence.text)}
    for index, (word, surface_form) in enumerate(sentence.tokens):
        is_common = word in QUESTION_WORDS or word in OUT_OF_DOMAIN_WORDS
        is_name = word in street_words or (word in name_words and word not in QUESTION_WORDS)
        if is_common and not is_name and surface_form in question_words:
            sentence.merge_tokens(index, index + 1, "<question>")


def _find_place_in_question(span: NameSpan, gazetteer: Gazetteer) -> PlaceMention | None:
    """Return the place in `span`: all of it, or its longest exact name, or an unknown name."""
    mention = PlaceMention(span.text, gazetteer.find_places(span.text))
    is_marked = (span.slot and not span.has_weak_marker) or span.previous_word in ("at", "near")
    is_marked = is_marked or (span.slot == "origin" and len(span.tokens) > 1)
    min_score = _MIN_CONFIDENT_MATCH_SCORE if span.slot or is_marked else _MIN_UNMARKED_MATCH_SCORE
    if span.previous_word == "<verb>" or len(span.text) < 2:
        return None
    if mention.total_match_score >= min_score:
        return mention
    for length in range(len(span.tokens) - 1, 0, -1):
        for tokens in (span.tokens[:length], span.tokens[-length:]):
            if gazetteer.index.find_by_name(build_span_key(tokens)) and not is_marked:
                text = replace(span, tokens=tokens).text
                return PlaceMention(text, gazetteer.find_places(text))
    is_subject = (span.previous_word, span.next_word) == ("is", "<question>")  # "is X accessible"
    return mention if is_marked or is_subject else None


def _resolve_toward_slot(span: NameSpan, expected_slot: ExpectedSlot) -> NameSpan:
    """Return `span` in the "toward" slot if it is a direction: "a Braintree train"."""
    is_vehicle = span.next_word in ("bus", "buses")
    if span.previous_word in _BEFORE_HEADSIGN:
        is_attribute = is_vehicle or span.next_word == "<route>"
    else:
        is_attribute = is_vehicle and not span.previous_word and expected_slot is None
    if not span.slot and (is_attribute or span.next_word == "bound"):
        span = replace(span, slot="toward", has_weak_marker=is_attribute)
    is_answer = span.slot == "toward" and expected_slot == "destination"
    return replace(span, slot="destination") if is_answer else span


def _is_remark(
    span: NameSpan, expected_slot: ExpectedSlot, is_clause: bool, is_request: bool
) -> bool:
    """Return whether `span`, if it matches no place, is probably not a name: "how to pay".

    `is_clause` says whether the sentence has an unknown predicate: "can I bring my dog".
    `is_request` says whether it marks both an origin and a destination.
    """
    if span.slot:
        is_name = span.tokens[-1].word in INSTITUTION_WORDS or (
            is_request and span.previous_word == "the"
        )
        return span.slot != expected_slot and span.has_weak_marker and not is_name
    return is_clause or span.previous_word in ("for", "with", "a", "an")


def _find_common_word_names(sentence: Sentence, index: NameIndex) -> set[str]:
    """Return the common words used as names: "Love Street", or a lone one in `index`."""
    street_words = {match[1] for match in _BEFORE_STREET.finditer(sentence.text)}
    names = street_words & (OUT_OF_DOMAIN_WORDS | {"may"})
    for match in _ADJECTIVE_NAME.finditer(sentence.text):
        is_proper = match["noun"] not in COMMON_WORDS and not index.find_by_name((match["noun"],))
        if is_proper and (match["marker"] or not INSTITUTION_WORDS.isdisjoint(sentence.words)):
            names.add(match["adjective"])
    words = ["", *sentence.words, ""]
    positions = [position for position, word in enumerate(words) if word in OUT_OF_DOMAIN_WORDS]
    if len(positions) == 1:
        before, word, after = words[positions[0] - 1 : positions[0] + 2]
        is_isolated = {before, after} <= {"", "please"}
        is_name_context = is_isolated or not _NAME_NEIGHBORS.isdisjoint((before, after))
        if index.find_by_name((word,)) or (is_name_context and index.find_by_street((word,))):
            names.add(word)
    return names


def _build_place_mention(
    span: NameSpan, expected_slot: ExpectedSlot, is_out_of_domain: bool, gazetteer: Gazetteer
) -> PlaceMention | None:
    """Return the place mention for `span`, or None if it is not a place.

    A stricter match is required if `is_out_of_domain` is set or no slot is marked.
    """
    key = build_name_key(span.text)
    is_headsign = span.previous_word == "<route>" and span.next_word != "<to>"  # "the 69 Trafford"
    if (is_headsign and expected_slot == "route") or len("".join(key)) < 2:
        return None
    mention = PlaceMention(span.text, gazetteer.find_places(span.text))
    match_score = mention.total_match_score
    if span.previous_word == "<verb>" and not gazetteer.index.find_by_name(key) and len(key) == 1:
        return None  # "I want to walk" does not name Walk Street
    if is_out_of_domain and not span.slot:
        is_exact = gazetteer.index.find_by_name(key) or (len(key) > 1 and match_score > 0.99)
        return mention if is_exact else None
    is_street = mention.matches[1:] or (is_headsign and gazetteer.index.find_by_street(key)[1:])
    if is_headsign and is_street and expected_slot != "destination":
        return None  # "the 71 Negley" names the street that it runs along
    if match_score >= _MIN_CONFIDENT_MATCH_SCORE or _is_long_correction(span, mention):
        return mention
    is_gibberish = all(word.isdecimal() or _UNPRONOUNCEABLE.search(word) for word in key)
    if is_gibberish or is_headsign or span.previous_word == "<verb>":
        return None
    if expected_slot not in ("origin", "destination"):
        is_introduced = expected_slot in (None, "confirm") and (
            span.previous_word in _INTRODUCERS
            or "<" in span.previous_word
            or (span.is_self_repair and span.marker.surface_form in _CORRECTION_VERBS)
        )
        if STATION_TYPES.issuperset(key) or not (span.slot or span.is_denied or is_introduced):
            return None
    return replace(mention, matches=()) if is_out_of_domain else mention


def _assign_place_slots(
    candidates: list[tuple[NameSpan, PlaceMention]], expected_slot: ExpectedSlot
) -> tuple[dict[str, tuple[NameSpan, PlaceMention]], list[NameSpan]]:
    """Return each slot's mention, and the spans that got no slot or lost it uncorrected."""
    # In "Oakland to downtown" and "downtown from Oakland", the bare place is the other end.
    marked_slots = {span.slot for span, _ in candidates if not span.is_denied}
    unmarked_slots = [slot for slot in ("origin", "destination") if slot not in marked_slots]
    bare_slot = (
        next(iter(unmarked_slots), None)
        if len(unmarked_slots) < 2
        else expected_slot
        if expected_slot in unmarked_slots
        else "place"
    )
    assigned: dict[str, tuple[NameSpan, PlaceMention]] = {}
    discarded: list[NameSpan] = []
    last_slot: str | None = None
    for span, mention in candidates:
        if span.slot == "toward" and "toward" in assigned and not span.is_self_repair:
            continue  # "an Ashmont train or a Braintree train"
        if span.is_denied and span.slot == "via":
            discarded.append(span)
            continue
        if span.is_denied:
            assigned["denied"], last_slot = (span, mention), span.slot
            continue
        slot = span.slot or (last_slot if span.is_self_repair else None) or bare_slot
        previous_span, previous = assigned.get(slot or "", (None, None))
        is_bare = not (span.slot or span.is_self_repair)
        is_spurious = is_bare and bool(assigned.keys() - {"denied"}) and not mention.matches
        # A bare place cannot replace a marked one, nor an unknown name a known one.
        if previous and not span.is_self_repair:
            is_spurious |= is_bare and slot != last_slot
        is_weaker = is_confident_mention(previous) and not is_confident_mention(mention)
        is_spurious |= is_weaker and not span.is_self_repair
        if previous and previous.matches and not mention.matches:
            is_spurious |= not (
                span.is_self_repair and (span.slot or span.previous_word in SELF_REPAIR_WORDS)
            )
        if previous and previous.matches and previous.matches == mention.matches:
            continue
        if slot is None or is_spurious:
            discarded.append(span)
            continue
        if previous_span and not span.is_self_repair:
            discarded.append(previous_span)
        assigned[slot], last_slot = (span, mention), slot
    return assigned, discarded
