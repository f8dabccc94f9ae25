from random import Random

import numpy as np
import pytest
import torch

from voicebot.experiments.dstc1 import Turn
from voicebot.experiments.sentiment_reward.networks import HIDDEN_SIZE, BatchedLstm
from voicebot.experiments.sentiment_reward.samples import Sampler, build_sample_pool
from voicebot.experiments.sentiment_reward.trial import Trial, run_trial
from voicebot.experiments.turn_sentiment import DialogSentimentEstimator
from voicebot.policy.rewards import Step

POOL = {(1, 0, 0, 0): [Step(negative=0.1)], (2, 0, 0, 0): [Step(negative=0.9, eventful=True)]}


def test_compute_gradients_matches_autograd():
    rng = np.random.default_rng(0)
    networks = BatchedLstm(rng.spawn(2))
    features, d_logits = rng.random((2, 4, 8), np.float32), rng.random((2, 4, 5), np.float32)
    activations = [networks.forward_step(features[:, :1], None)]
    for step in range(1, 4):
        activations.append(networks.forward_step(features[:, step, None], activations[-1]))

    lstm, head, bias = weights = [
        torch.tensor(array, requires_grad=True) for array in networks.weights
    ]
    output = cell = torch.zeros(2, 1, HIDDEN_SIZE)
    loss = 0
    for step in range(4):
        inputs = torch.cat([torch.tensor(features[:, step, None]), output, torch.ones(2, 1, 1)], -1)
        input_gate, forget_gate, output_gate, candidate = (inputs @ lstm).chunk(4, -1)
        cell = forget_gate.sigmoid() * cell + input_gate.sigmoid() * candidate.tanh()
        output = output_gate.sigmoid() * cell.tanh()
        loss += ((output @ head + bias) * torch.tensor(d_logits[:, step, None])).sum()
    expected = torch.autograd.grad(loss, weights)
    for actual, expected_gradient in zip(
        networks.compute_gradients(activations, d_logits), expected, strict=True
    ):
        np.testing.assert_allclose(actual, expected_gradient, atol=1e-5)


def test_build_sample_pool_filters_by_word_error_rate_and_groups_by_act_counts():
    request = "request(from=None)"
    call = [
        Turn("", request, "mill road", "mill road", "null()"),
        Turn("", request, "mill road", "bill rode", "null()"),
        Turn("", request, "mill road", "", "null()"),
        Turn("", "ack()&request(time=None)", "right now", "now", "inform(time.rel=next)"),
    ]
    pool = build_sample_pool([call], DialogSentimentEstimator(None))
    assert {key: step.eventful for key, [step] in pool.items()} == {
        (1, 0, 0, 0): 0,
        (3, 0, 1, 0): 1,
    }


@pytest.mark.parametrize("nearest", [False, True])
def test_sample_steps_falls_back_to_unmatched_or_nearest_turns(nearest):
    sampler, rng = Sampler(POOL, nearest), Random(0)
    dialogs = [
        sampler.sample_steps([0, 0, 1, 2], [False, True, True, False], rng) for _ in range(500)
    ]
    first_dialog = dialogs[0]
    assert [step.negative for step in first_dialog[:2]] == [0.1, 0.9]
    assert [step.matched for step in first_dialog] == [True, True, nearest, nearest]
    assert [step.repeated for step in first_dialog] == [False, True, True, False]
    assert {steps[2].negative for steps in dialogs} == ({0.9} if nearest else {0.1, 0.9})
    fraction = np.mean([step.interrupted for steps in dialogs for step in steps])
    assert fraction == pytest.approx(0.075, abs=0.02)


@pytest.mark.parametrize("learner", ["paper", "tuned"])
@pytest.mark.slow
def test_run_trial_converges_for_each_learner(learner):
    curve = run_trial(Trial(learner, "srrip", (0, 1, 2), (1, 600), 100, False, POOL))["success"]
    assert np.mean(curve[0]) < 0.3
    assert np.median(curve[1]) > 0.9


def test_run_trial_gives_same_curve_for_seed_in_any_batch():
    alone, batched = (
        run_trial(Trial("tuned", "srrs", seeds, (20, 60), 50, False, POOL))["turns"]
        for seeds in [(7,), (3, 7)]
    )
    assert [turns[0] for turns in alone] == [turns[1] for turns in batched]
