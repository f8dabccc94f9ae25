"""Tests of the bundled turn classifier."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.domains.bus.answer import AnswerKind
from voicebot.domains.bus.turn_classifier import (
    FEATURE_SCHEMA,
    MODEL_KIND,
    MODEL_PATH,
    TurnClassifier,
    TurnKind,
)
from voicebot.domains.bus.turn_features import list_subword_indices, mask_unknown_words

EXAMPLES = {
    TurnKind.REQUEST: "When is the next 61C from Oakland to Homestead?",
    TurnKind.COMMAND: "Sorry, I can't hear you",
    TurnKind.YES_NO: "Yes, that's right",
    TurnKind.CORRECTION: "No, I said Ybor City",
    TurnKind.CLOSING: "That's all, thanks",
    TurnKind.ACKNOWLEDGEMENT: "Okay, got it",
    TurnKind.COMPLAINT: "This thing is useless",
    TurnKind.NONE: "What's the weather like?",
    TurnKind.DEPARTURES: "When is the next 61C at Forbes and Murray?",
    TurnKind.DURATION: "How long will that take?",
    TurnKind.DEPARTURE_TIME: "What time does it leave again?",
    TurnKind.ARRIVAL_TIME: "When would I get there?",
    TurnKind.TRANSFERS: "Will I need to switch trains?",
    TurnKind.DISTANCE: "Is it a long walk?",
    TurnKind.DIRECTION: "Is that a Braintree train?",
    TurnKind.PLATFORM: "Which track is it on?",
    TurnKind.FREQUENCY: "How often does it come?",
    TurnKind.FARE: "What's the damage?",
    TurnKind.ACCESSIBILITY: "Can I get on with a wheelchair?",
    TurnKind.BICYCLE: "Can I bring my bike?",
    TurnKind.DELAY: "Is it running late?",
    TurnKind.ROUTE: "Does the 9 stop at Copley?",
    TurnKind.SERVICE_DAY: "Does it run on Thanksgiving?",
    TurnKind.AGENCY: "I left my bag on the bus",
    TurnKind.ALERTS: "Are there any detours today?",
}


def predict_kind(text):
    return next(iter(TurnClassifier.load().classify_text(text)))


def test_turn_kind_covers_every_answer_kind():
    assert [kind.answer_kind for kind in TurnKind if kind.answer_kind] == list(AnswerKind)


@pytest.mark.parametrize("kind", TurnKind)
def test_classify_text_recognizes_kind(kind):
    assert predict_kind(EXAMPLES[kind]) is kind


@pytest.mark.parametrize(
    "text",
    [
        "I'm in a wheelchair",
        "no ferry",
        "to the zoo with my bike",
        "I don't want to change buses",
        "I need to be there by nine",
        "yes from Mattapan",
        "Dale Mabry and Kennedy",
        "Fair Oaks",
        "2652",
    ],
)
def test_classify_text_treats_values_as_requests(text):
    assert predict_kind(text) is TurnKind.REQUEST


def test_classify_text_ignores_case_punctuation_and_number_values():
    classifier = TurnClassifier.load()
    expected = classifier.classify_text("where does the sixty six go")
    assert classifier.classify_text("Where does the 9 go?") == expected


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(), st.sampled_from([1, 500]))
def test_classify_text_returns_sorted_distribution(text, repetition_count):
    probabilities = TurnClassifier.load().classify_text(text * repetition_count)
    assert probabilities.keys() == set(TurnKind)
    assert list(probabilities.values()) == sorted(probabilities.values(), reverse=True)
    assert sum(probabilities.values()) == pytest.approx(1, abs=1e-4)


def test_load_rejects_weights_of_wrong_shape(tmp_path):
    model = ModelFile.load(MODEL_PATH, MODEL_KIND, FEATURE_SCHEMA)
    path = tmp_path / "turns.safetensors"
    replace(model, arrays={**model.arrays, "weights": model.arrays["weights"][:5]}).save(path)
    with pytest.raises(InputError, match=r"is damaged.*voicebot train turns"):
        TurnClassifier.load(path)


def test_mask_unknown_words_merges_runs():
    words = ["from", "dale", "mabry", "to", "ybor"]
    assert mask_unknown_words(words, {"from", "to"}) == ["from", "_", "to", "_"]


def test_list_subword_indices_prefers_longest_match():
    indices = {"bi": 0, "bike": 1, "##s": 2, "s": 3}
    assert list_subword_indices(["bikes", "0", "bix"], indices) == [1, 2, 0]
