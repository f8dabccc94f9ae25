"""Generation of phonetically similar names and phrases for N-best rescoring, span by span."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from voicebot.asr.recognition import CandidateSource, Rival, Word
from voicebot.dialog.frame import ExpectedSlot, Intent
from voicebot.dialog.nlu.vocabulary import CARRIER_WORDS
from voicebot.domains.bus.bias_phrases import YES_AND_NO, build_bias_phrases
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.text.phonetics import (
    SYMBOLS_PER_PHONEME,
    PhoneticIndex,
    compute_phonetic_distance,
    encode_phonetically,
)
from voicebot.text.tokenizer import tokenize_text
from voicebot.transit.places.names import STREET_TYPES, build_name_key

_NAME_MARKER_WORDS = {"from", "to", "said"}
_DELIMITER_WORDS = _NAME_MARKER_WORDS | {"by", "around", "tomorrow", "today", "tonight", "please"}
_ELIDED_PREFIXES = ("to", "from", "I'm at")  # "To Homewood" may be written "Tomewood"
_ELIDED_PREFIX_PENALTY_PHONEMES = 0.5
_MAX_WORDS = 16
_MAX_CONFIDENT_NLL = 0.4  # negative log-likelihood of a span's words
# The search margin grows with the negative log-likelihood, between these limits.
_MIN_MARGIN_PHONEMES = 1.5
_MAX_MARGIN_PHONEMES = 5
_UNEXPECTED_SLOT_PENALTY = 0.1  # subtracted from the similarity of entries for other slots
_MAX_CANDIDATE_COUNT = 24
_FORMULAIC_INTENTS = {Intent.WAIT, Intent.EMERGENCY, Intent.BACKCHANNEL}

WordRange = tuple[int, int]


class _CandidateLexicon:
    """A phonetic index of rescoring candidates: place names, or the phrases for one slot."""

    def __init__(
        self,
        entries: Iterable[tuple[str, str]],
        source: CandidateSource,
        expected_slots: tuple[ExpectedSlot, ...],
    ) -> None:
        """Index `entries`, which are (text, pronunciation) pairs. A text may have several."""
        unique = {(text, encode_phonetically(spoken)): spoken for text, spoken in entries}
        self.texts = [text for text, _ in unique]
        self.encodings = [encoding for _, encoding in unique]
        self.index = PhoneticIndex(list(unique.values()), [encode_phonetically])
        self.source = source
        self.expected_slots = expected_slots


class _LexiconMatch(NamedTuple):
    similarity: float
    lexicon: _CandidateLexicon
    entry_index: int
    word_range: WordRange


class PhoneticCandidateGenerator:
    def __init__(self, nlu_parser: NluParser) -> None:
        gazetteer = nlu_parser.gazetteer
        self._nlu_parser = nlu_parser
        self._gazetteer = gazetteer
        self.phrases = build_bias_phrases(nlu_parser.routes)
        spoken_forms = gazetteer.get_spoken_forms()
        names = [
            (name, pronunciation)
            for name in spoken_forms
            for pronunciation in (name, gazetteer.apply_pronunciations(name))
        ]
        self._lexicons = [_CandidateLexicon(names, CandidateSource.NAME, ("origin", "destination"))]
        for expected_slot, texts in self.phrases.items():
            entries = [(text, text) for text in texts]
            self._lexicons.append(
                _CandidateLexicon(entries, CandidateSource.PHRASE, (expected_slot,))
            )
        phrases = " ".join(text for texts in self.phrases.values() for text in texts)
        self._common_words = CARRIER_WORDS | {token.word for token in tokenize_text(phrases)}

    def generate_candidates(
        self, words: Sequence[Word], expected_slot: ExpectedSlot, offered_names: frozenset[str]
    ) -> list[list[Rival]]:
        """Return a list for each uncertain span: the transcript, then its nearest candidates."""
        texts = [word.text for word in words]
        # A whole closing, question, "hold on" or emergency has known words, however rare they are.
        frame = self._nlu_parser.parse_utterance(" ".join(texts), expected_slot)
        is_formulaic = frame.is_closing or not _FORMULAIC_INTENTS.isdisjoint(frame.intents)
        is_formulaic |= bool(frame.requests)
        is_formulaic &= not (frame.unexplained_words or Intent.INFORM in frame.intents)
        groups = []
        for start, end in _iter_word_ranges(texts):
            span = _Span(texts, start, end, expected_slot, offered_names)
            rare_indices = [
                i for i in range(start, end) if not (is_formulaic or self._is_common_word(texts[i]))
            ]
            word_ranges = span.list_name_ranges(rare_indices)
            is_name = any(
                self._gazetteer.is_known_name(span.get_text(word_range))
                for word_range in word_ranges
            )
            is_known = is_name or not rare_indices
            nll = -sum(word.log_probability for word in words[start:end])
            may_be_name = bool(rare_indices) or span.is_whole_utterance or span.has_name_marker
            is_confident = is_known and nll < _MAX_CONFIDENT_NLL
            if is_confident and not is_name and not span.is_whole_utterance:
                continue
            lexicons = [
                lexicon
                for lexicon in self._lexicons
                if may_be_name or lexicon.source is CandidateSource.PHRASE
            ]
            margin = min(_MIN_MARGIN_PHONEMES * (1 if is_known else 2) + nll, _MAX_MARGIN_PHONEMES)
            candidates = (
                [] if is_confident else span.find_nearest_candidates(lexicons, word_ranges, margin)
            )
            candidates += () if is_known else self._iter_elided_to_candidates(span, rare_indices)
            groups.append([span.build_transcript_candidate(is_known, lexicons), *candidates])
        return groups

    def _iter_elided_to_candidates(self, span: "_Span", rare_indices: list[int]) -> Iterator[Rival]:
        """Yield names that absorbed the "to" before another name: "Squirrel Hilda downtown"."""
        for second in rare_indices[1:]:
            second_name = span.get_text((second, rare_indices[-1] + 1))
            if self._gazetteer.index.find_by_name(build_name_key(second_name)):
                word_range = (rare_indices[0], second)
                encoding = encode_phonetically(span.get_text(word_range))
                names = span.find_nearest_candidates(
                    self._lexicons[:1], [word_range], _MIN_MARGIN_PHONEMES
                )
                for candidate in names[:2]:
                    text, spelling = f"{candidate.text} to", f"{candidate.spelling} to"
                    distance = compute_phonetic_distance(encode_phonetically(text), encoding)
                    yield replace(candidate, text=text, spelling=spelling, distance=distance)

    def _is_common_word(self, text: str) -> bool:
        return all(
            word in self._common_words or word.isdecimal() for word, _ in tokenize_text(text)
        )


def _normalize_word(text: str) -> str:
    return text.lower().strip(".,?!;:")


def _iter_word_ranges(texts: Sequence[str]) -> Iterator[WordRange]:
    """Yield the ranges of `texts` between delimiter words.

    The first and last words are never delimiters, since they may be part of a misrecognized name:
    "From up to" is "From Uptown".
    """

    def is_delimiter(index: int) -> bool:
        return 0 < index < len(texts) - 1 and _normalize_word(texts[index]) in _DELIMITER_WORDS

    for is_delimiter_group, group in groupby(range(len(texts)), is_delimiter):
        if not is_delimiter_group:
            indices = list(group)
            yield indices[0], indices[-1] + 1


@dataclass(frozen=True)
class _Span:
    """The words between two delimiters, such as "from" and "to", with at most one name."""

    texts: Sequence[str]
    start: int
    end: int
    expected_slot: ExpectedSlot
    offered_names: frozenset[str]

    @property
    def is_whole_utterance(self) -> bool:
        return self.end - self.start == len(self.texts)

    @property
    def has_name_marker(self) -> bool:
        return _normalize_word(self.texts[max(self.start - 1, 0)]) in _NAME_MARKER_WORDS

    def get_text(self, word_range: WordRange) -> str:
        return " ".join(self.texts[slice(*word_range)])

    def list_name_ranges(self, rare_indices: list[int]) -> list[WordRange]:
        """Return the ranges that cover `rare_indices`, with and without adjacent common words.

        For example, all of "Well, Martin" is one misrecognized name.
        """
        first, last = (
            (rare_indices[0], rare_indices[-1]) if rare_indices else (self.start + 1, self.end - 1)
        )
        first = min(first, last)
        starts = {self.start, max(self.start, first - 1), first}
        ends = {last + 1, min(self.end, last + 2), self.end}
        return list(product(sorted(starts), sorted(ends)))

    def build_transcript_candidate(
        self, is_known: bool, lexicons: list[_CandidateLexicon]
    ) -> Rival:
        text = self.get_text((self.start, self.end))
        source = (
            CandidateSource.KNOWN_TRANSCRIPT if is_known else CandidateSource.UNKNOWN_TRANSCRIPT
        )
        is_answer = any(
            lexicon.source is CandidateSource.NAME or encode_phonetically(text) in lexicon.encodings
            for lexicon in filter(self._is_expected_lexicon, lexicons)
        )
        return Rival(
            self.start, self.end, text, text, source, _count_phonemes(text), is_asked_for=is_answer
        )

    def find_nearest_candidates(
        self, lexicons: list[_CandidateLexicon], word_ranges: list[WordRange], margin: float
    ) -> list[Rival]:
        """Return the entries within `margin` phonemes of the best match for `word_ranges`."""
        candidates = [
            self._build_candidate(
                lexicon, lexicon.texts[index], lexicon.encodings[index], word_range
            )
            for _, lexicon, index, word_range in self._search_lexicons(
                lexicons, word_ranges, margin
            )
        ]
        unique: dict[tuple[int, str], Rival] = {}
        for candidate in (*self._iter_yes_no_candidates(lexicons), *candidates):
            transcript = self.get_text((candidate.start, candidate.end))
            if tokenize_text(candidate.text) != tokenize_text(transcript):
                unique.setdefault((candidate.start, candidate.text), candidate)
        return list(unique.values())

    def _search_lexicons(
        self, lexicons: list[_CandidateLexicon], word_ranges: list[WordRange], margin: float
    ) -> list[_LexiconMatch]:
        word_count = self.end - self.start
        if word_count > _MAX_WORDS:
            return []
        queries = [self.get_text(word_range) for word_range in word_ranges]
        min_length = min(len(encode_phonetically(query)) for query in queries)
        similarity_margin = margin * SYMBOLS_PER_PHONEME / (2 * min_length + 1)
        # The threshold grows with the word count, since long encodings match partly by chance.
        min_similarity = min(0.3 + 0.05 * word_count, 0.65)
        matches: list[_LexiconMatch] = []
        for lexicon in lexicons:
            similarities = lexicon.index.compute_similarity(queries)
            penalty = 0 if self._is_expected_lexicon(lexicon) else _UNEXPECTED_SLOT_PENALTY
            scores = similarities.max(axis=0) - penalty
            threshold = max(min_similarity, scores.max(initial=0) - similarity_margin)
            indices = np.flatnonzero(scores >= threshold)
            ranked_indices = indices[np.argsort(-scores[indices], kind="stable")]
            for index in ranked_indices[:_MAX_CANDIDATE_COUNT]:
                word_range = word_ranges[similarities[:, index].argmax()]
                matches.append(_LexiconMatch(scores[index], lexicon, index, word_range))
        if not matches:
            return []
        best, *others = sorted(matches, key=lambda match: -match.similarity)
        # Preceding words may be a misrecognized part of the name: "Yes, Avenue at Craig Street".
        extended = best._replace(word_range=(self.start, best.word_range[1]))
        matches = [best, extended, *others][:_MAX_CANDIDATE_COUNT]
        threshold = best.similarity - similarity_margin
        return [match for match in matches if match.similarity >= threshold]

    def _iter_yes_no_candidates(self, lexicons: list[_CandidateLexicon]) -> Iterator[Rival]:
        """Yield each form of yes and no, if this span is a short answer to a confirmation."""
        lexicon = next((item for item in lexicons if "confirm" in item.expected_slots), None)
        is_short_answer = self.is_whole_utterance and len(self.texts) <= 3
        if lexicon and is_short_answer and self.expected_slot == "confirm":
            full_range = (self.start, self.end)
            for word in YES_AND_NO:
                yield self._build_candidate(lexicon, word, encode_phonetically(word), full_range)

    def _is_expected_lexicon(self, lexicon: _CandidateLexicon) -> bool:
        if self.has_name_marker:
            return lexicon.source is CandidateSource.NAME
        return self.expected_slot in lexicon.expected_slots

    def _build_candidate(
        self, lexicon: _CandidateLexicon, text: str, encoding: str, word_range: WordRange
    ) -> Rival:
        recognized_words = self.texts[slice(*word_range)]
        recognized_encoding = encode_phonetically(" ".join(recognized_words))
        is_offered = text in self.offered_names
        is_initial_name = lexicon.source is CandidateSource.NAME and word_range[0] == 0
        prefixes = ("", *_ELIDED_PREFIXES) if is_initial_name else ("",)
        distances = {}
        for prefix in prefixes:
            full_encoding = encode_phonetically(prefix) + encoding
            penalty = _ELIDED_PREFIX_PENALTY_PHONEMES if prefix else 0
            distances[prefix] = (
                compute_phonetic_distance(full_encoding, recognized_encoding) + penalty
            )
        prefix = min(distances, key=distances.__getitem__)
        full_text = f"{prefix} {text}".strip()
        full_text = full_text[0].upper() + full_text[1:] if word_range[0] == 0 else full_text
        return Rival(
            *word_range,
            text=full_text,
            spelling=_apply_transcript_spelling(full_text.split(), recognized_words),
            source=lexicon.source,
            size=_count_phonemes(text),
            distance=distances[prefix],
            crowd=len(self.offered_names) if is_offered else len(lexicon.texts),
            is_asked_for=self._is_expected_lexicon(lexicon) or is_offered,
        )


def _count_phonemes(text: str) -> float:
    distinctive_words = (word for word in text.split() if _normalize_word(word) not in STREET_TYPES)
    return len(encode_phonetically(" ".join(distinctive_words))) / SYMBOLS_PER_PHONEME


def _apply_transcript_spelling(words: list[str], recognized_words: Sequence[str]) -> str:
    """Return `words`, with homophones spelled as in `recognized_words`.

    A transcript with "rode" is no acoustic evidence against "Road".
    """
    matcher = SequenceMatcher(
        None,
        list(map(encode_phonetically, words)),
        list(map(encode_phonetically, recognized_words)),
    )
    spelled_words: list[str] = []
    for opcode, start, end, recognized_start, recognized_end in matcher.get_opcodes():
        candidate_part = words[start:end]
        recognized_part = recognized_words[recognized_start:recognized_end]
        first, second = (
            encode_phonetically(" ".join(part)) for part in (candidate_part, recognized_part)
        )
        is_homophone = opcode == "equal" or first == second
        spelled_words += recognized_part if is_homophone else candidate_part
    return " ".join(spelled_words)
