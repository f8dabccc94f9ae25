from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicebot.common.errors import InputError
from voicebot.policy.rewards import REWARDS, Episode, Step, compute_returns, get_reward_function

NEGATIVE_STEP = Step(negative=0.7525, eventful=True)


def compute_total_reward(name, episode):
    return sum(get_reward_function(name)(episode))


def test_baseline_reward_matches_shi_yu_table_8():
    assert get_reward_function("baseline")(Episode([Step()] * 4, success=True)) == [-1, -1, -1, 20]
    assert compute_total_reward("baseline", Episode([Step()] * 4, success=True)) == 17


def test_srrp_reward_matches_shi_yu_table_9():
    unmatched = replace(NEGATIVE_STEP, matched=False)
    episode = Episode(
        [unmatched, NEGATIVE_STEP, replace(unmatched, repeated=True), unmatched, Step()], True
    )
    assert get_reward_function("srrp")(episode) == pytest.approx([-1, -4.01, -2.5, -1, 20])
    assert compute_total_reward("srrp", episode) == pytest.approx(11.49)


def test_srrs_reward_scores_sentiment_only_after_dialogic_event():
    steps = [replace(NEGATIVE_STEP, matched=False), Step(negative=0.9), Step(0, 0.5, True), Step()]
    assert get_reward_function("srrs")(Episode(steps, False)) == pytest.approx(
        [-4.01, -1, 4.5, -10]
    )


def test_srrip_reward_penalizes_interruption_except_in_last_step():
    assert get_reward_function("srrip")(Episode([Step(interrupted=True)] * 2, True)) == [-2, 20]


@pytest.mark.parametrize(
    ("name", "expected"), [("ts", 14), ("iq", 4), ("us", 19), ("combined", 9), ("full", 7.5)]
)
def test_bonus_rewards_match_ultes_equations(name, expected):
    episode = Episode([Step(negative=0.25)] * 6, success=True, iq=3, satisfaction=6)
    assert compute_total_reward(name, episode) == expected


def test_bonus_rewards_use_iq_if_success_is_unknown():
    episode = Episode([Step()] * 3, success=None, iq=2)
    assert {compute_total_reward(name, episode) for name in ("ts", "us", "combined", "iq")} == {2}


@pytest.mark.parametrize("name", REWARDS)
def test_reward_omits_outcome_before_episode_end(name):
    assert get_reward_function(name)(Episode([Step()] * 2, success=True, ended=False)) == [-1, -1]


def test_shaped_reward_penalizes_rising_negative_sentiment():
    episode = Episode([Step(), Step(negative=0.8), Step(negative=0.2), Step(negative=1)], True)
    assert get_reward_function("shaped")(episode) == pytest.approx([-1, -5, 2, 20])


@settings(max_examples=settings().max_examples // 3)
@given(st.lists(st.floats(0, 1), min_size=1), st.booleans())
def test_shaped_reward_preserves_total(probabilities, success):
    episode = Episode([Step(negative=probability) for probability in probabilities], success)
    assert compute_total_reward("shaped", episode) == pytest.approx(
        compute_total_reward("ts", episode)
    )


def test_compute_returns_discounts_from_each_step():
    assert compute_returns([-1, -1, 20], 0.9) == pytest.approx([14.3, 17, 20])


def test_get_reward_function_lists_valid_names_for_unknown_name():
    with pytest.raises(InputError, match="baseline, srrs"):
        get_reward_function("joy")
