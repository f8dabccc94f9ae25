from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from voicebot.simulation.slot_filling.acts import BYE, NULL, Act, make_slot_act
from voicebot.simulation.slot_filling.dialog import MAX_TURNS, Simulator
from voicebot.simulation.slot_filling.error_model import ErrorModel
from voicebot.simulation.slot_filling.system import DialogManager, list_summary_actions
from voicebot.simulation.slot_filling.tracker import FocusTracker

THAI = make_slot_act("inform", "food", "thai")


def get_allowed_actions(system, domain):
    return {list_summary_actions(domain)[index] for index in system.get_allowed_actions()}


def execute_move(system, domain, move):
    assert (move, "") in get_allowed_actions(system, domain)
    return system.execute_action(list_summary_actions(domain).index((move, "")))


def test_update_beliefs_applies_focus_rule(domain):
    tracker = FocusTracker(domain)
    tracker.update_beliefs(make_slot_act("request", "food"), [(THAI, 0.6), (NULL, 0.4)])
    tracker.update_beliefs(
        make_slot_act("request", "food"),
        [(make_slot_act("inform", "", "dontcare"), 0.5), (THAI, 0.1)],
    )
    assert tracker.slots["food"] == pytest.approx({"thai": 0.34, "dontcare": 0.5})
    tracker.update_beliefs(
        make_slot_act("confirm", "food", "thai"), [(Act("affirm"), 0.5), (Act("negate"), 0.5)]
    )
    assert tracker.slots["food"] == pytest.approx({"thai": 0.67, "dontcare": 0.25})


def test_update_beliefs_accumulates_requests_until_answered(domain):
    tracker = FocusTracker(domain)
    for expected in (0.6, 1):
        tracker.update_beliefs(
            make_slot_act("offer", "name", "ash"), [(make_slot_act("request", "phone"), 0.6)]
        )
        assert tracker.requested_slots["phone"] == expected
    tracker.update_beliefs(Act("offer", (("name", "ash"), ("phone", "1"))), [(NULL, 1)])
    assert tracker.requested_slots["phone"] == 0


def test_dialog_manager_masks_and_executes_summary_actions(domain):
    system = DialogManager(domain)
    assert get_allowed_actions(system, domain) == {("request", slot) for slot in domain.constraints}
    system.update_state([(THAI, 1)])
    assert ("confirm", "food") in get_allowed_actions(system, domain)
    assert not {("inform", ""), ("select", "food")} & get_allowed_actions(system, domain)
    system.update_state([(make_slot_act("inform", "area", "north"), 1)])
    slot_values = ("area", "north"), ("food", "thai")
    assert execute_move(system, domain, "inform") == Act("offer", (("name", "ash"), *slot_values))
    system.update_state([(Act("reqalts"), 1)])
    assert execute_move(system, domain, "inform_alternatives") == Act(
        "offer", (("name", "birch"), *slot_values)
    )
    system.update_state([(Act("reqalts"), 1)])
    assert execute_move(system, domain, "inform_alternatives").kind == "no_others"
    system.update_state([(make_slot_act("request", "phone"), 1)])
    assert execute_move(system, domain, "inform_by_name") == Act(
        "offer", (("name", "birch"), ("phone", "2"))
    )
    system.update_state([(BYE, 0.9), (NULL, 0.1)])
    assert get_allowed_actions(system, domain) == {("bye", "")}


def test_encode_state_sorts_beliefs_and_matches_pydial_size(domain):
    system = DialogManager(domain)
    system.update_state([(make_slot_act("inform", "food", "greek"), 0.2), (THAI, 0.7), (NULL, 0.1)])
    assert system.encode_state()[6:11] == pytest.approx([0.1, 0.7, 0.2, 0, 0])
    assert len(system.encode_state()) == (6 + 5 + 4 + 4) + 6 + 7 + 2 * 5 + 4 + 50


@pytest.mark.parametrize("error_rate", [0, 0.15, 0.3])
def test_generate_hypotheses_matches_error_rate(domain, error_rate):
    error_model = ErrorModel(domain, error_rate, Random(0))
    n_best_lists = [error_model.generate_hypotheses(THAI) for _ in range(2000)]
    assert np.mean([hypotheses[0][0] != THAI for hypotheses in n_best_lists]) == pytest.approx(
        error_rate, abs=0.025
    )
    for hypotheses in n_best_lists:
        acts, confidences = zip(*hypotheses, strict=True)
        assert sum(confidences) == pytest.approx(1)
        assert BYE not in acts
        assert len(set(acts[:-1])) == len(acts) - 1 <= 5


@settings(max_examples=settings().max_examples // 3)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.15, 0.3, 1]))
def test_simulator_produces_valid_dialog_for_random_actions(domain, seed, error_rate):
    rng = Random(seed)
    simulator = Simulator(domain, error_rate, rng)
    for _ in range(5):
        dialog = simulator.run_dialog(lambda state, actions: rng.choice(actions))
        assert 1 <= len(dialog.actions) == len(dialog.exchanges) <= MAX_TURNS
        assert np.all(np.abs(np.array(dialog.states) - 0.5) <= 0.5 + 1e-9)
