import numpy as np
import pytest

from voicebot.experiments.sentiment_reward.simulator import (
    GIVE_SCHEDULE,
    RANDOM_DRAW_COUNT,
    DialogBatch,
)


def run_dialogs(policy, dialog_count=5000):
    dialogs = DialogBatch(
        np.random.default_rng(0).random((dialog_count, RANDOM_DRAW_COUNT), np.float32)
    )
    while dialogs.is_running.any():
        dialogs.apply_actions(policy(dialogs))
    return dialogs


def test_dialog_batch_succeeds_in_expected_turns_with_optimal_policy():
    dialogs = run_dialogs(
        lambda batch: np.where(
            batch.is_entity_known.all(1), GIVE_SCHEDULE, batch.is_entity_known.argmin(1)
        )
    )
    assert dialogs.success.all()
    assert dialogs.turn_counts.mean() == pytest.approx(3 / 0.9, abs=0.03)


@pytest.mark.parametrize(("action", "turns"), [(GIVE_SCHEDULE, 1), (0, 15)])
def test_dialog_batch_fails_on_premature_result_or_turn_limit(action, turns):
    dialogs = run_dialogs(
        lambda batch: np.full(len(batch.is_entity_known), action), dialog_count=50
    )
    assert not dialogs.success.any()
    assert set(dialogs.turn_counts) == {turns}


def test_build_action_mask_excludes_schedule_for_known_uncovered_place():
    draws = np.full((1, RANDOM_DRAW_COUNT), 0.9, np.float32)
    draws[0, 2] = 0
    dialogs = DialogBatch(draws)
    assert dialogs.build_action_mask().tolist() == [[1, 1, 1, 1, 0]]
    dialogs.apply_actions(np.array([1]))
    assert dialogs.build_action_mask().tolist() == [[1, 1, 1, 0, 1]]
    assert dialogs.build_features().tolist() == [[0, 1, 1, 0, 1, 0, 0, 0]]
