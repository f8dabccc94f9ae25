from dataclasses import replace

import pytest
import torch

from voicebot.estimators.sentiment import SentimentDetector
from voicebot.experiments.dstc1 import Turn
from voicebot.experiments.dstc1_synthetic import generate_calls
from voicebot.experiments.sentiment_policy.features import Encoder, compute_extra_features
from voicebot.experiments.sentiment_policy.templates import Templates, delexicalize_prompt
from voicebot.experiments.sentiment_policy.trial import (
    Trial,
    predict_bigram_baseline,
    run_trial,
    split_calls,
)

CALLS = generate_calls()


def make_prompt_turn(text, acts=""):
    return Turn(text, acts, "", "", "")


@pytest.mark.parametrize(
    ("turn", "expected"),
    [
        (make_prompt_turn("From MILL ROAD AT ELM. Right?"), "from <x>. right?"),
        (make_prompt_turn("Okay, the harbor.", "impl-conf(to.desc=the harbor)"), "okay, <x>."),
        (make_prompt_turn("I heard the sixty one c at 7:15 p.m.."), "i heard the <x>."),
        (make_prompt_turn("Say help.", "example(act=help)"), "say help."),
    ],
)
def test_delexicalize_prompt_replaces_entities(turn, expected):
    assert delexicalize_prompt(turn) == expected


def test_templates_index_rare_prompts_by_acts_or_fallback():
    templates = Templates(
        [make_prompt_turn("Where to?", "request(to=None)")] * 10
        + [make_prompt_turn("Eh", "sorry()")]
    )
    turns = [
        make_prompt_turn("Where to?"),
        make_prompt_turn("Pardon", "sorry()"),
        make_prompt_turn("Bye", "bye()"),
    ]
    assert [templates.get_index(turn) for turn in turns] == [0, 1, 2]


@pytest.mark.parametrize(
    ("model", "feature_count"), [("plain", 0), ("dialogic", 6), ("sentiment", 3)]
)
def test_encode_call_does_not_leak_target_action(model, feature_count):
    encoder, detector, call = Encoder(CALLS), SentimentDetector.load(), CALLS[0]
    modified_call = [*call[:2], replace(call[-1], asr_text="dtmf_one"), *call[3:]]
    original, modified = (
        encoder.encode_call(turns, compute_extra_features(turns, model, detector))
        for turns in (call, modified_call)
    )
    assert len(compute_extra_features(call, model, detector)[0]) == feature_count
    assert original.actions[2] != modified.actions[2]
    assert torch.equal(original.inputs[:3], modified.inputs[:3])
    assert not torch.equal(original.inputs[3], modified.inputs[3])


def test_split_calls_matches_paper_ratio():
    training_calls, test_calls = split_calls(range(914), seed=0)
    assert (len(training_calls), len(test_calls), len({*training_calls, *test_calls})) == (
        517,
        397,
        914,
    )


def test_predict_bigram_baseline_uses_only_previous_action():
    assert predict_bigram_baseline([[5, 1, 2], [5, 1, 2], [4, 1, 3]], [[4, 1, 3]]) == [[5, 1, 2]]


@pytest.mark.slow
def test_network_outperforms_bigram_baseline():
    plain, baseline = (run_trial(Trial(model, 0, 5, CALLS)) for model in ("plain", "last_action"))
    assert plain["weighted_f1"] > 0.85 > baseline["weighted_f1"]
