"""Greedy speculative decoding with Moonshine, and forced decoding of rescoring candidates."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
import onnxruntime

from voicebot.asr.moonshine.model import (
    END_TOKEN,
    START_TOKEN,
    MoonshineModel,
    PrefixTreeDecoder,
    Tokens,
)
from voicebot.asr.recognition import Rival, Word
from voicebot.asr.rescoring import DecoderScore
from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples

_MAX_TOKENS_PER_S = 8  # A higher rate indicates a repetition loop.
_MAX_DRAFT_TOKENS = 5
_CANDIDATE_TOKEN_BUDGET = 36  # Each token takes 0.5 ms.
_PHONEMES_PER_NAT = 0.35
_ARCHAIC_SPELLING_PATTERN = re.compile(r"\b(to|good)-(?=morrow|day|night|bye)", re.IGNORECASE)

DraftNgramTable = dict[Tokens, int]  # maps one or two tokens to the likely next token


def build_draft_table(sentences: Iterable[Tokens]) -> DraftNgramTable:
    """Return the bigrams and trigrams of `sentences`. Later sentences override earlier ones."""
    table: DraftNgramTable = {}
    for tokens in sentences:
        table |= {(first,): second for first, second in pairwise(tokens)}
        table |= {tokens[index - 2 : index]: tokens[index] for index in range(2, len(tokens))}
    return table


class GreedyTranscript:
    """The greedy decoding of `samples`. Draft tokens are verified, so they affect only speed."""

    def __init__(
        self,
        model: MoonshineModel,
        samples: Samples,
        draft_table: DraftNgramTable,
        draft_tokens: Tokens,
        run_options: onnxruntime.RunOptions | None = None,
    ) -> None:
        self._model = model
        self._decoder = PrefixTreeDecoder(model, samples, run_options)
        self._decoder.evaluate_prefixes([draft_tokens])
        self._period_token = model.encode_text("a.")[-1]
        max_token_count = 4 + _MAX_TOKENS_PER_S * len(samples) // SAMPLE_RATE_HZ
        self.tokens = self._decode_tokens(draft_table, max_token_count)
        first_log_probabilities = self._decoder.get_next_log_probabilities(())
        self.no_speech_log_probability = float(first_log_probabilities[END_TOKEN])
        word_starts = [
            index
            for index, token in enumerate(self.tokens)
            if index == 0 or model.is_word_start(token)
        ]
        # Word i consists of tokens[offsets[i] : offsets[i + 1]].
        self._word_offsets = [*word_starts, len(self.tokens)]
        self.words = [self._build_word(*span) for span in pairwise(self._word_offsets)]

    def score_candidates(
        self, groups: Sequence[Sequence[Rival]]
    ) -> list[dict[Rival, DecoderScore]]:
        """Return the decoder scores of each group's best candidates, from one decoder pass."""
        ambiguous_group_count = sum(len(group) > 1 for group in groups)
        token_budget = _CANDIDATE_TOKEN_BUDGET / math.sqrt(max(1, ambiguous_group_count))
        pruned_groups = [self._prune_candidates(group, token_budget) for group in groups]
        self._decoder.evaluate_prefixes(path for paths in pruned_groups for path in paths.values())
        return [
            {
                candidate: self._compute_decoder_score(path, group[0])
                for candidate, path in paths.items()
            }
            for group, paths in zip(groups, pruned_groups, strict=True)
        ]

    def _prune_candidates(self, group: Sequence[Rival], token_budget: float) -> dict[Rival, Tokens]:
        """Return the token paths of the lowest-cost candidates that fit in `token_budget`.

        The cost includes the first token that diverges from the transcript, whose probability
        has already been computed.
        """
        original, *replacements = group
        paths = {
            candidate: self._build_candidate_tokens(candidate, original.end) for candidate in group
        }
        start = self._get_word_offset(original.start)

        def estimate_cost(candidate: Rival) -> float:
            path = paths[candidate]
            scored_length = max(end for end in range(len(path)) if path[:end] in self._decoder) + 1
            surprisal = -self._compute_log_probability(path[:scored_length], start)
            penalty = candidate.distance + _PHONEMES_PER_NAT * surprisal
            return penalty - candidate.is_asked_for - candidate.size / 4

        selected_paths = {original: paths[original]}
        new_prefixes: set[Tokens] = set()
        for candidate in sorted(replacements, key=estimate_cost):
            path = paths[candidate]
            prefixes = (path[:end] for end in range(len(path) + 1))
            new_prefixes.update(prefix for prefix in prefixes if prefix not in self._decoder)
            if len(new_prefixes) > token_budget and len(selected_paths) > 2:
                break
            selected_paths[candidate] = path
        return selected_paths

    def _build_word(self, start: int, end: int) -> Word:
        raw_text = self._model.decode_tokens(self.tokens[start:end])
        text = _ARCHAIC_SPELLING_PATTERN.sub(r"\1", raw_text)
        return Word(text, self._compute_log_probability(self.tokens[:end], start))

    def _decode_tokens(self, draft_table: DraftNgramTable, max_token_count: int) -> Tokens:
        tokens: Tokens = ()
        while len(tokens) < max_token_count:
            log_probabilities = self._decoder.get_next_log_probabilities(tokens)
            # The first token cannot be END_TOKEN, which short words in noise often decode to.
            min_token = 0 if tokens else END_TOKEN + 1
            token = min_token + int(log_probabilities[min_token:].argmax())
            if token in (START_TOKEN, END_TOKEN):
                break
            tokens += (token,)
            if tokens not in self._decoder:
                self._decoder.evaluate_prefixes([self._append_draft_tokens(tokens, draft_table)])
        return tokens

    def _append_draft_tokens(self, tokens: Tokens, draft_table: DraftNgramTable) -> Tokens:
        for _ in range(_MAX_DRAFT_TOKENS):
            token = draft_table.get(tokens[-2:], draft_table.get(tokens[-1:]))
            if token is None or tokens[-1] == self._period_token:
                break
            tokens += (token,)
        return tokens

    def _get_word_offset(self, word_index: int) -> int:
        """Return the index of the word's first token, or the token count past the last word."""
        return self._word_offsets[min(word_index, len(self.words))]

    def _build_candidate_tokens(self, candidate: Rival, span_end: int) -> Tokens:
        """Return the tokens before word `span_end`, with `candidate` substituted."""
        start, end = self._get_word_offset(candidate.start), self._get_word_offset(candidate.end)
        original_text = " ".join(word.text for word in self.words[candidate.start : candidate.end])
        if candidate.spelling == original_text:
            replacement = self.tokens[start:end]
        else:
            replacement = self._model.encode_text(candidate.spelling)
        suffix = self.tokens[end : self._get_word_offset(span_end)]
        path = self.tokens[:start] + replacement + suffix
        while len(path) > 1 and path[-1] in self._model.punctuation_tokens:
            path = path[:-1]
        return path

    def _compute_decoder_score(self, path: Tokens, span: Rival) -> DecoderScore:
        start = self._get_word_offset(span.start)
        next_tokens = self.tokens[self._get_word_offset(span.end) :][:1] or (END_TOKEN,)
        ending_tokens = [*self._model.punctuation_tokens, *next_tokens]
        ending_log_probabilities = self._decoder.get_next_log_probabilities(path)[ending_tokens]
        return DecoderScore(
            self._compute_log_probability(path, start),
            float(np.logaddexp.reduce(ending_log_probabilities)),
            len(path) - start,
        )

    def _compute_log_probability(self, path: Tokens, start: int) -> float:
        """Return the log probability of `path[start:]`, conditional on speech being present.

        Punctuation is skipped and case is marginalized, because neither is audible.
        """
        total = 0.0
        for index in range(start, len(path)):
            if path[index] not in self._model.punctuation_tokens:
                log_probabilities = self._decoder.get_next_log_probabilities(path[:index])
                case_variants = self._model.get_case_variants(path[index])
                total += float(np.logaddexp.reduce(log_probabilities[case_variants]))
        if start == 0:
            total -= math.log(max(-math.expm1(self.no_speech_log_probability), 1e-4))
        return min(total, 0)
