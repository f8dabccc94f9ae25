import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from voicebot.asr.moonshine.decoding import GreedyTranscript, build_draft_table
from voicebot.asr.moonshine.model import PrefixTreeDecoder
from voicebot.asr.moonshine.recognizer import MoonshineRecognitionModel
from voicebot.asr.recognition import Abandoned, Status
from voicebot.audio.samples import SAMPLE_RATE_HZ, SAMPLES_PER_FRAME, make_silence
from voicebot.domains.bus.biasing import build_biasing_context
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.text.tokenizer import tokenize_text
from voicebot.transit.places.gazetteer import Gazetteer
from voicebot.transit.places.place import Stop
from voicebot.transit.route import Route

NAMES = ("Oakland", "Oakmont", "Downtown", "Squirrel Hill", "East Liberty")
QUESTION = "when is the next bus from squirrel hill to downtown"


def build_parser(*names):
    return NluParser(
        Gazetteer([Stop(name, name) for name in names]),
        [Route(name, name) for name in ("61A", "61C")],
    )


DEFAULT_PARSER = build_parser(*NAMES)


@pytest.fixture(scope="module")
def model():
    return MoonshineRecognitionModel()


@pytest.fixture
def recognizer(model):
    return model.create_stream()


@pytest.fixture
def network(model):
    return model.network


def recognize_audio(recognizer, *segments, expected_slot="origin", parser=DEFAULT_PARSER):
    recognizer.begin(build_biasing_context(parser, expected_slot))
    samples = np.concatenate([make_silence(300), *segments, make_silence(40)])
    for start in range(0, len(samples), SAMPLES_PER_FRAME):
        recognizer.hear(samples[start : start + SAMPLES_PER_FRAME])
    return recognizer.result()


def get_normalized_text(result):
    return " ".join(token.word for token in tokenize_text(result.text))


@pytest.mark.parametrize("gain", [1, 0.003])
@pytest.mark.parametrize("clip", ["question-1", "question-2", "question-3"])
def test_recognizer_transcribes_confidently_at_any_gain(recognizer, clips, clip, gain):
    result = recognize_audio(recognizer, clips[clip] * gain)
    assert (get_normalized_text(result), result.status) == (QUESTION, Status.SUCCESS)
    assert result.confidence > 0.8
    assert sum(hypothesis.probability for hypothesis in result.hypotheses) <= 1


def test_recognizer_uses_timetable_spelling(recognizer, clips):
    parser = build_parser("Skwirrel Hill", "Downtown")
    assert "Skwirrel Hill" in recognize_audio(recognizer, clips["question-1"], parser=parser).text


def test_recognizer_preserves_out_of_vocabulary_name(recognizer, clips):
    result = recognize_audio(
        recognizer, clips["east-liberty"], parser=build_parser("East Pittsburgh", "Library")
    )
    assert get_normalized_text(result).endswith("east liberty")


def test_recognizer_preserves_and_continues_partial_utterance(recognizer, clips):
    assert (
        get_normalized_text(recognize_audio(recognizer, clips["sixty-one"], expected_slot="route"))
        == "the 61"
    )
    assert (
        get_normalized_text(recognize_audio(recognizer, clips["leaving-from"])) == "im leaving from"
    )
    recognizer.hear(np.concatenate([make_silence(700), clips["east-liberty"]]))
    assert get_normalized_text(recognizer.result()) == "im leaving from east liberty"


@pytest.mark.slow
def test_recognizer_transcribes_long_utterance_completely(recognizer, clips):
    result = recognize_audio(recognizer, *[clips["question-1"], make_silence(400)] * 5)
    assert get_normalized_text(result) == " ".join([QUESTION] * 5)


def test_recognizer_returns_no_input_for_silence(recognizer):
    assert recognize_audio(recognizer, make_silence(500)).status is Status.NO_INPUT


@pytest.mark.parametrize("decay_s", [0.01, 0.1, 10])
def test_recognizer_returns_no_match_for_noise(recognizer, decay_s):
    envelope = np.exp(-np.arange(SAMPLE_RATE_HZ) / SAMPLE_RATE_HZ / decay_s)
    noise = np.random.default_rng(0).normal(size=SAMPLE_RATE_HZ) * envelope
    assert (
        recognize_audio(recognizer, noise.astype(np.float32), expected_slot="confirm").status
        is Status.NO_MATCH
    )


def build_hooked_context(hook):
    """Return a biasing context that calls `hook` in the middle of each recognition pass."""
    context = build_biasing_context(build_parser("Squirrel Mill", "Downtown"), "origin")

    def generate_candidates(words):
        hook()
        return context.rivals(words)

    return SimpleNamespace(
        examples=context.examples, meaning=context.meaning, rivals=generate_candidates
    )


def test_abandon_cancels_only_running_result(recognizer, clips):
    pending_calls = [recognizer.abandon]
    recognizer.begin(build_hooked_context(lambda: pending_calls and pending_calls.pop()()))
    recognizer.hear(clips["question-1"])
    with pytest.raises(Abandoned):
        recognizer.result()
    recognizer.abandon()
    assert get_normalized_text(recognizer.result()).startswith("when is the next bus from")


def test_concurrent_streams_match_sequential_results(model, clips):
    def recognize_clip(name):
        return recognize_audio(model.create_stream(), clips[name])

    names = ["question-1", "east-liberty", "sixty-one", "leaving-from"]
    expected = list(map(recognize_clip, names))
    with ThreadPoolExecutor(len(names)) as executor:
        assert list(executor.map(recognize_clip, names)) == expected


def test_abandon_does_not_affect_other_streams(model, clips):
    cancelled, other, reference = (model.create_stream() for _ in range(3))
    # Both streams are inside `result` when one of them is cancelled.
    barrier = threading.Barrier(2, action=cancelled.abandon, timeout=30)
    for stream in (cancelled, other, reference):
        stream.begin(build_hooked_context((lambda: None) if stream is reference else barrier.wait))
        stream.hear(clips["question-1"])
    with ThreadPoolExecutor(2) as executor:
        futures = [executor.submit(stream.result) for stream in (cancelled, other)]
    assert isinstance(futures[0].exception(), Abandoned)
    assert futures[1].result() == reference.result()


def test_prefix_tree_decoder_scores_branches_independently(network, clips):
    paths = [network.encode_text(text) for text in ("When is the next", "When was it", "Then")]
    batched = PrefixTreeDecoder(network, clips["question-1"])
    batched.evaluate_prefixes(paths)
    for path in paths:
        sequential = PrefixTreeDecoder(network, clips["question-1"])
        for end in range(len(path) + 1):
            sequential.evaluate_prefixes([path[:end]])
        expected = np.exp(sequential.get_next_log_probabilities(path))
        actual = np.exp(batched.get_next_log_probabilities(path))
        assert actual == pytest.approx(expected, abs=0.05)


def test_greedy_transcript_ignores_wrong_draft_tokens(network, clips):
    draft = network.encode_text("When is the last train from Oakland?")
    transcript = GreedyTranscript(network, clips["question-1"], build_draft_table([draft]), draft)
    assert transcript.tokens == GreedyTranscript(network, clips["question-1"], {}, ()).tokens
