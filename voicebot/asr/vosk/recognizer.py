"""The Vosk recognizer: streaming decoding, constrained by the biasing context's grammar."""

import json
import re
import statistics
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import vosk

from voicebot.asr.recognition import Abandoned, Expectation, Recognition, Status
from voicebot.asr.vosk.models import load_model
from voicebot.audio.samples import SAMPLE_RATE_HZ, Samples, make_silence, to_pcm16

_UNKNOWN_TOKEN = "[unk]"
_BLOCK_SAMPLES = SAMPLE_RATE_HZ // 10
_END_PADDING_MS = 200
# A word that ends this close to the end of the audio may be the prefix of a longer word.
_UNSTABLE_TAIL_SAMPLES = 4 * SAMPLE_RATE_HZ // 10


@dataclass(frozen=True)
class _DecodedWord:
    text: str
    confidence: float
    end_sample: int  # relative to the start of the utterance


class VoskRecognitionModel:
    """A Kaldi acoustic model and lexicon, shared by all calls."""

    def __init__(self, directory_or_name: str) -> None:
        self._model = load_model(directory_or_name)

    def create_stream(self) -> "VoskRecognizer":
        return VoskRecognizer(self)

    def find_unknown_words(self, phrases: Iterable[str]) -> list[str]:
        """Return the out-of-vocabulary words in `phrases`, sorted."""
        words = {word for phrase in phrases for word in _tokenize_phrase(phrase)}
        return sorted(word for word in words if self._model.vosk_model_find_word(word) < 0)

    def create_decoder(self, phrases: tuple[str, ...]) -> "_KaldiDecoder":
        """Return a decoder whose grammar is the `phrases` that have no out-of-vocabulary word."""
        unknown_words = set(self.find_unknown_words(phrases))
        tokenized = map(_tokenize_phrase, phrases)
        grammar = [" ".join(words) for words in tokenized if unknown_words.isdisjoint(words)]
        return _KaldiDecoder(self._model, [*grammar, _UNKNOWN_TOKEN])


class VoskRecognizer:
    """The ASR stream of one session: its decoders, current utterance and cancellation flag."""

    def __init__(self, model: VoskRecognitionModel) -> None:
        # A decoder's grammar is fixed and slow to compile, so each grammar's decoder is cached.
        self._get_decoder = lru_cache(maxsize=8)(model.create_decoder)
        self._cancel_event = threading.Event()
        self._samples = make_silence(0)
        self._words: list[_DecodedWord] = []
        self._decoded_sample_count = 0

    def begin(self, expectation: Expectation) -> None:
        self._decoder = self._get_decoder(tuple(expectation.grammar()))
        self._decoder.flush()
        self._samples, self._words, self._decoded_sample_count = make_silence(0), [], 0

    def hear(self, samples: Samples) -> None:
        self._samples = np.concatenate([self._samples, samples])
        self._decode_block()
        self._decode_block()  # A second block catches up after `result` has rewound.

    def result(self) -> Recognition:
        self._cancel_event.clear()
        while self._decoded_sample_count < len(self._samples):
            self._decode_block()
            if self._cancel_event.is_set():
                raise Abandoned
        # Vosk emits its last frames only on a flush, which ends the decoding. If the utterance
        # continues, the words in the unstable tail are therefore decoded again.
        padding = make_silence(_END_PADDING_MS)
        words = self._words + self._decoder.accept_samples(padding, self._decoded_sample_count)
        words += self._decoder.flush()
        stable_end = len(self._samples) - _UNSTABLE_TAIL_SAMPLES
        self._words = [word for word in words if word.end_sample < stable_end]
        self._decoded_sample_count = self._words[-1].end_sample if self._words else 0
        if not self._samples.any():
            return Recognition("", 0, Status.NO_INPUT)
        return _build_recognition_result(words)

    def abandon(self) -> None:
        self._cancel_event.set()

    def _decode_block(self) -> None:
        block = self._samples[self._decoded_sample_count :][:_BLOCK_SAMPLES]
        if len(block):
            self._words += self._decoder.accept_samples(block, self._decoded_sample_count)
            self._decoded_sample_count += len(block)


class _KaldiDecoder:
    """A Kaldi decoder whose cumulative timestamps are converted to utterance offsets."""

    def __init__(self, model: Any, grammar: list[str]) -> None:
        grammar_json = json.dumps(grammar, ensure_ascii=False)
        self._decoder = vosk.KaldiRecognizer(model, SAMPLE_RATE_HZ, grammar_json)
        self._decoder.SetWords(True)
        self._input_sample_count = self._offset_samples = 0

    def accept_samples(self, samples: Samples, start_sample: int) -> list[_DecodedWord]:
        """Decode `samples`, located at `start_sample`, and return any finalized words."""
        self._offset_samples = self._input_sample_count - start_sample
        self._input_sample_count += len(samples)
        is_endpoint = self._decoder.AcceptWaveform(to_pcm16(samples))
        return self._parse_result(self._decoder.Result()) if is_endpoint else []

    def flush(self) -> list[_DecodedWord]:
        return self._parse_result(self._decoder.FinalResult())

    def _parse_result(self, result: str) -> list[_DecodedWord]:
        return [
            _DecodedWord(
                word["word"],
                word["conf"],
                round(word["end"] * SAMPLE_RATE_HZ) - self._offset_samples,
            )
            for word in json.loads(result).get("result", ())
        ]


def _tokenize_phrase(phrase: str) -> list[str]:
    return re.findall(r"[\w']+", phrase.lower())


def _build_recognition_result(words: list[_DecodedWord]) -> Recognition:
    known_words = [word for word in words if word.text != _UNKNOWN_TOKEN]
    if not known_words:
        return Recognition("", 0, Status.NO_MATCH)
    # One wrong word can change the meaning, so the minimum is weighted equally with the mean.
    confidences = [word.confidence for word in known_words]
    confidence = (min(confidences) + statistics.fmean(confidences)) / 2
    confidence = confidence * len(known_words) / len(words)
    return Recognition(" ".join(word.text for word in known_words), confidence, Status.SUCCESS)
