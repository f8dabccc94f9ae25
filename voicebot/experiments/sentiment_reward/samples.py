"""Sampling of sentiment for simulated turns from real turns with the same dialog act counts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random

from rapidfuzz.distance import Levenshtein

from voicebot.common.errors import InputError
from voicebot.estimators.history import iter_histories
from voicebot.experiments import dstc1
from voicebot.experiments.sentiment_reward.simulator import ENTITY_COUNT, INTERRUPTION_PROBABILITY
from voicebot.experiments.turn_sentiment import DialogSentimentEstimator
from voicebot.policy.rewards import Step

MAX_WORD_ERROR_RATE = 0.5

# The counts of departure, arrival and time requests, and of schedule results.
ActCounts = tuple[int, ...]
SamplePool = dict[ActCounts, list[Step]]

_COUNTED_ACTS = (("request", "from"), ("request", "to"), ("request", "time"), ("schedule", ""))


def build_sample_pool(
    calls: Iterable[dstc1.Call], estimator: DialogSentimentEstimator
) -> SamplePool:
    """Return the paper's CleanData: non-empty turns within MAX_WORD_ERROR_RATE, by act counts."""
    pool: SamplePool = defaultdict(list)
    for call in calls:
        counts = [0] * len(_COUNTED_ACTS)
        for turn, history in zip(call, iter_histories(dstc1.iter_exchanges(call)), strict=True):
            acts = dstc1.parse_acts(turn.prompt_acts)
            for index, (kind, topic) in enumerate(_COUNTED_ACTS):
                counts[index] += any(act == kind and slot.startswith(topic) for act, slot in acts)
            reference, hypothesis = (
                turn.transcript.casefold().split(),
                turn.asr_text.casefold().split(),
            )
            if hypothesis and Levenshtein.distance(
                reference, hypothesis
            ) <= MAX_WORD_ERROR_RATE * len(reference):
                pool[tuple(counts)].append(estimator.estimate_step(history))
    if not pool:
        raise InputError("No turn's top_asr is close to its user_transcript. Check both columns.")
    return dict(pool)


class Sampler:
    """A sampler of real turns by act counts.

    Without an exact match, it samples from all turns, as in the paper, or with `use_nearest` from
    the turns whose counts are nearest in L1 distance.
    """

    def __init__(self, pool: SamplePool, use_nearest: bool) -> None:
        self._pool, self._use_nearest = dict(pool), use_nearest
        self._observed_summaries = list(pool)
        self._unmatched_steps = [
            replace(step, matched=False) for steps in pool.values() for step in steps
        ]

    def sample_steps(
        self, actions: Sequence[int], is_redundant: Sequence[bool], rng: Random
    ) -> list[Step]:
        """Return a step per action. `is_redundant` marks requests for entities already known."""
        counts, steps = [0] * (ENTITY_COUNT + 1), []
        for action, is_known in zip(actions, is_redundant, strict=True):
            kind = min(action, ENTITY_COUNT)
            counts[kind] += 1
            sample = rng.choice(self._get_candidates(tuple(counts)))
            repeated = is_known or counts[kind] > 1
            interrupted = rng.random() < INTERRUPTION_PROBABILITY
            steps.append(
                Step(
                    sample.negative,
                    sample.positive,
                    sample.eventful,
                    repeated,
                    interrupted,
                    sample.matched,
                )
            )
        return steps

    def _get_candidates(self, summary: ActCounts) -> list[Step]:
        if self._use_nearest and summary not in self._pool:
            distances = {
                observed: sum(abs(a - b) for a, b in zip(observed, summary, strict=True))
                for observed in self._observed_summaries
            }
            min_distance = min(distances.values())
            self._pool[summary] = [
                step
                for observed in self._observed_summaries
                if distances[observed] == min_distance
                for step in self._pool[observed]
            ]
        return self._pool.get(summary, self._unmatched_steps)
