from collections import Counter
from dataclasses import fields, replace
from itertools import product
from random import Random

import pytest

from voicebot.simulation.slot_filling.acts import BYE, Act, make_slot_act
from voicebot.simulation.slot_filling.behavior import BehaviorProbabilities
from voicebot.simulation.slot_filling.goal import Goal, GoalGenerator
from voicebot.simulation.slot_filling.user import AgendaBasedUser

ZERO_BEHAVIOR = replace(
    BehaviorProbabilities(*[0] * len(fields(BehaviorProbabilities))), max_repeat_count=4
)
CONSTRAINTS = {"food": "thai", "area": "north", "price": "cheap"}


def make_offer(name, **slot_values):
    return Act("offer", (("name", name), *slot_values.items()))


@pytest.fixture
def goal():
    return Goal(dict(CONSTRAINTS), ["name", "phone"])


@pytest.fixture
def make_user(domain, goal):
    return lambda seed=0, **probabilities: AgendaBasedUser(
        domain, goal, replace(ZERO_BEHAVIOR, **probabilities), Random(seed)
    )


def test_goal_is_satisfied_after_all_requests_are_answered(make_user, goal, domain):
    user = make_user()
    for slot, value in CONSTRAINTS.items():
        assert user.generate_response(make_slot_act("request", slot)) == make_slot_act(
            "inform", slot, value
        )
    assert user.generate_response(make_offer("ash", **CONSTRAINTS)) == make_slot_act(
        "request", "phone"
    )
    assert not goal.is_satisfied(domain)
    user.generate_response(make_offer("ash", phone="1"))
    assert goal.is_satisfied(domain)


def test_goal_checks_database_and_resets_answers_for_new_venue(make_user, goal, domain):
    user = make_user()
    user.generate_response(make_offer("cedar", phone="3"))
    assert not goal.pending_requests
    assert not goal.is_satisfied(domain)
    user.generate_response(make_offer("ash"))
    assert goal.pending_requests == ["phone"]


def test_user_ends_dialog_at_max_repeat_count(make_user):
    user = make_user()
    responses = [user.generate_response(make_slot_act("request", "food")) for _ in range(5)]
    assert responses == [make_slot_act("inform", "food", "thai")] * 4 + [BYE]


@pytest.mark.parametrize(
    ("behavior", "expected"),
    [
        ("correct_by_negate", make_slot_act("negate", "food", "thai")),
        ("correct_by_deny", Act("deny", (("food", "greek"), ("food", "thai")))),
        ("thank", make_slot_act("inform", "food", "thai")),
    ],
)
def test_user_corrects_wrong_value(make_user, behavior, expected):
    assert (
        make_user(**{behavior: 1}).generate_response(make_slot_act("confirm", "food", "greek"))
        == expected
    )


def test_user_aborts_on_wrong_value_after_repeats(make_user):
    def is_dialog_aborted(user):
        for _ in range(3):
            user.generate_response(make_slot_act("request", "area"))
        return user.generate_response(make_slot_act("confirm", "food", "greek")) == BYE

    assert sum(is_dialog_aborted(make_user(seed)) for seed in range(1000)) == pytest.approx(
        250, abs=40
    )


def test_user_appends_pending_constraints_to_answer(make_user):
    response = dict(
        make_user(add_to_answer=1).generate_response(make_slot_act("request", "area")).items
    )
    assert response == CONSTRAINTS | {"type": "venue"}


def test_goal_excludes_rejected_venue_until_no_others(make_user, goal, domain):
    user = make_user(request_alternative=1)
    assert user.generate_response(make_offer("ash", phone="1")) == Act("reqalts")
    assert user.generate_response(make_offer("ash")) == Act("reqalts")
    assert not goal.is_satisfied(domain)
    response = user.generate_response(Act("no_others", (("name", "ash"), *CONSTRAINTS.items())))
    assert response == Act("request", (("phone", ""), ("name", "ash")))
    user.generate_response(make_offer("ash", phone="1"))
    assert goal.is_satisfied(domain)


def test_user_informs_goal_change_after_no_match(make_user, goal):
    goal.constraints["food"] = "swiss"
    response = make_user(relax_to_dontcare=1).generate_response(
        make_slot_act("no_match", "food", "swiss")
    )
    assert response == make_slot_act("reqalts", "food", "dontcare")
    assert goal.constraints["food"] == "dontcare"


def test_sample_goal_is_uniform_over_valid_goals(domain):
    generator, rng = GoalGenerator(domain), Random(0)
    goal_counts = Counter(
        frozenset(generator.sample_goal(rng).constraints.items()) for _ in range(4000)
    )
    choices = [
        [(slot, value) for value in [*domain.values[slot], "dontcare"]]
        for slot in domain.constraints
    ]
    valid_goals = {
        frozenset(constraints)
        for constraints in product(*choices)
        if domain.find_matches(constraints).bit_count() in (2, 3)
    }
    assert set(goal_counts) == valid_goals
    assert list(goal_counts.values()) == pytest.approx(
        [4000 / len(valid_goals)] * len(valid_goals), rel=0.15
    )
