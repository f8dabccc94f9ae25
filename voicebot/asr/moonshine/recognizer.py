"""The Moonshine recognizer: a greedy transcript, rescored against the biasing context."""

from functools import lru_cache

import numpy as np
import onnxruntime
import soxr

from voicebot.asr.moonshine.decoding import DraftNgramTable, GreedyTranscript, build_draft_table
from voicebot.asr.moonshine.model import MoonshineModel, Tokens
from voicebot.asr.moonshine.preprocessing import find_quietest_pause, preprocess_audio
from voicebot.asr.recognition import Expectation, Hypothesis, Recognition, Status
from voicebot.asr.rescoring import (
    Rescorer,
    RescoringFeatures,
    merge_hypotheses,
    sort_by_probability,
)
from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME, Samples, make_silence

MIN_CONFIDENCE = 0.15
_FIRST_DRAFT_SAMPLES = round(2.2 * SAMPLE_RATE_HZ)
_DRAFT_INTERVAL_SAMPLES = round(1.2 * SAMPLE_RATE_HZ)
_MAX_SEGMENT_SAMPLES = 5 * SAMPLE_RATE_HZ
# A short segment with an intermediate confidence is decoded a second time, time-stretched.
_MIN_SECOND_PASS_CONFIDENCE, _MAX_SECOND_PASS_CONFIDENCE = 0.02, 0.8
_MAX_SECOND_PASS_SAMPLES = 3 * SAMPLE_RATE_HZ
_TIME_STRETCH_FACTOR = 1.08


class MoonshineRecognitionModel:
    """The Moonshine network and the rescorer, shared by all calls."""

    def __init__(self) -> None:
        self.network = MoonshineModel()
        self.rescorer = Rescorer()
        # A table depends only on the domain's example sentences, and is never modified.
        self.get_draft_table = lru_cache(maxsize=2)(self._build_example_draft_table)

    def create_stream(self) -> "MoonshineRecognizer":
        return MoonshineRecognizer(self)

    def _build_example_draft_table(self, examples: tuple[str, ...]) -> DraftNgramTable:
        return build_draft_table(map(self.network.encode_text, examples))


class MoonshineRecognizer:
    """The ASR stream of one session: its current utterance and its cancellation flag."""

    def __init__(self, model: MoonshineRecognitionModel) -> None:
        self._model = model
        self._run_options: onnxruntime.RunOptions | None = None  # set only during `result`
        self._samples = make_silence(0)
        self._next_draft_sample_count = 0

    def begin(self, expectation: Expectation) -> None:
        self._biasing_context = expectation
        self._draft_table = self._model.get_draft_table(tuple(expectation.examples()))
        self._finalized_hypotheses: list[Hypothesis] = []
        self._start_segment(make_silence(0))

    def hear(self, samples: Samples) -> None:
        """Append `samples`, decoding long speech incrementally so that `result` stays fast."""
        self._samples = np.concatenate([self._samples, samples])
        while len(self._samples) > _MAX_SEGMENT_SAMPLES:
            self._finalize_segment()
        if len(self._samples) >= self._next_draft_sample_count:
            self._next_draft_sample_count = len(self._samples) + _DRAFT_INTERVAL_SAMPLES
            self._transcribe_segment(self._samples)

    def result(self) -> Recognition:
        self._run_options = onnxruntime.RunOptions()
        try:
            hypotheses = self._compute_hypotheses(self._samples)
        finally:
            self._run_options = None
        if not hypotheses:
            return Recognition("", 0, Status.NO_MATCH if self._samples.any() else Status.NO_INPUT)
        best, *alternatives = hypotheses
        is_match = sum(hypothesis.probability for hypothesis in hypotheses) >= MIN_CONFIDENCE
        status = Status.SUCCESS if is_match else Status.NO_MATCH
        return Recognition(best.text, best.probability, status, tuple(alternatives))

    def abandon(self) -> None:
        if run_options := self._run_options:
            run_options.terminate = True

    def extract_rescoring_features(self, samples: Samples) -> RescoringFeatures | None:
        """Return the rescorer's input for `samples`, or None if the transcript has no words."""
        transcript = self._transcribe_segment(samples)
        if transcript is None:
            return None
        if not any(map(str.isalnum, self._model.network.decode_tokens(transcript.tokens))):
            return None
        scored_groups = transcript.score_candidates(self._biasing_context.rivals(transcript.words))
        return RescoringFeatures(
            transcript.words, transcript.no_speech_log_probability, scored_groups
        )

    def _start_segment(self, samples: Samples) -> None:
        self._samples = samples
        self._draft_tokens: Tokens = ()
        self._next_draft_sample_count = _FIRST_DRAFT_SAMPLES

    def _finalize_segment(self) -> None:
        """Decode the audio before the quietest pause, and remove it from the buffer."""
        split_index = find_quietest_pause(self._samples[:_MAX_SEGMENT_SAMPLES])
        self._finalized_hypotheses = self._compute_hypotheses(self._samples[:split_index])
        self._start_segment(self._samples[split_index:])

    def _compute_hypotheses(self, samples: Samples) -> list[Hypothesis]:
        """Return the N-best list for the finalized segments followed by `samples`."""
        prefixes, suffixes = self._finalized_hypotheses, self._recognize_segment(samples)
        if min(map(_get_top_probability, (prefixes, suffixes))) < MIN_CONFIDENCE:
            return max(suffixes, prefixes, key=_get_top_probability)
        return sort_by_probability(
            Hypothesis(f"{prefix.text} {suffix.text}", prefix.probability * suffix.probability)
            for prefix in prefixes[:3]
            for suffix in suffixes
        )

    def _recognize_segment(self, samples: Samples) -> list[Hypothesis]:
        """Return the N-best list for `samples`, averaged over two passes if it is uncertain."""
        hypotheses = self._run_recognition_pass(samples)
        confidence = _get_top_probability(hypotheses)
        is_uncertain = _MIN_SECOND_PASS_CONFIDENCE < confidence < _MAX_SECOND_PASS_CONFIDENCE
        if not is_uncertain or len(samples) >= _MAX_SECOND_PASS_SAMPLES:
            return hypotheses
        # Moonshine is sensitive to small perturbations, so its errors differ at another speed.
        stretched = soxr.resample(samples, SAMPLE_RATE_HZ, SAMPLE_RATE_HZ * _TIME_STRETCH_FACTOR)
        hypotheses += self._run_recognition_pass(stretched)
        weighted = (Hypothesis(entry.text, entry.probability / 2) for entry in hypotheses)
        return merge_hypotheses(weighted, self._biasing_context)

    def _run_recognition_pass(self, samples: Samples) -> list[Hypothesis]:
        if features := self.extract_rescoring_features(samples):
            return self._model.rescorer.rank_hypotheses(features, self._biasing_context)
        return []

    def _transcribe_segment(self, samples: Samples) -> GreedyTranscript | None:
        if len(samples) < SAMPLES_PER_FRAME or not samples.any():
            return None
        transcript = GreedyTranscript(
            self._model.network,
            preprocess_audio(samples),
            self._draft_table | build_draft_table([self._draft_tokens]),
            self._draft_tokens,
            self._run_options,
        )
        self._draft_tokens = transcript.tokens
        return transcript


def _get_top_probability(hypotheses: list[Hypothesis]) -> float:
    """Return the probability of the first hypothesis, or -1 if there is none."""
    return hypotheses[0].probability if hypotheses else -1
