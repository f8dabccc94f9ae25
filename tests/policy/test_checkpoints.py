import pytest

from voicebot.common.errors import InputError
from voicebot.common.model_file import ModelFile
from voicebot.policy.checkpoints import MAX_RETAINED_CHECKPOINTS, CheckpointStore


def create_checkpoints(data_dir, count):
    checkpoints = CheckpointStore(data_dir)
    for number in range(count):
        model = ModelFile("policy", {}, {"version": number}, {})
        checkpoints.add_checkpoint(model, parent_number=max(number - 1, 0), call_count=number)
    return checkpoints


def get_active_version(checkpoints):
    return checkpoints.load_model(checkpoints.get_latest_number()).metadata["version"]


def test_restore_checkpoint_follows_parents_and_is_reversible(tmp_path):
    checkpoints = create_checkpoints(tmp_path, 4)
    assert [checkpoints.restore_checkpoint() for _ in range(4)] == [2, 1, 0, 0]
    assert get_active_version(checkpoints) == 0
    checkpoints.restore_checkpoint(3)
    assert get_active_version(checkpoints) == 3


def test_add_checkpoint_retains_initial_and_latest_checkpoints(tmp_path):
    count = MAX_RETAINED_CHECKPOINTS + 5
    assert create_checkpoints(tmp_path, count).list_numbers() == [0, *range(5, count)]


def test_restore_checkpoint_deletes_nothing_at_retention_limit(tmp_path):
    checkpoints = create_checkpoints(tmp_path, MAX_RETAINED_CHECKPOINTS + 1)
    checkpoints.restore_checkpoint()
    assert checkpoints.list_numbers() == list(range(MAX_RETAINED_CHECKPOINTS + 2))


def test_restore_checkpoint_skips_damaged_latest_checkpoint(tmp_path):
    checkpoints = create_checkpoints(tmp_path, 3)
    checkpoints.get_path(2).write_bytes(b"truncated")
    checkpoints.restore_checkpoint()
    assert get_active_version(checkpoints) == 1


def test_restore_checkpoint_rejects_missing_number(tmp_path):
    with pytest.raises(InputError, match="no checkpoint 7"):
        create_checkpoints(tmp_path, 2).restore_checkpoint(7)


def test_delete_checkpoints_fails_while_locked(tmp_path):
    checkpoints = create_checkpoints(tmp_path, 2)
    with checkpoints.acquire_lock(), pytest.raises(InputError, match="Another voicebot"):
        CheckpointStore(tmp_path).delete_checkpoints()
    assert checkpoints.delete_checkpoints() == 2
    assert checkpoints.list_numbers() == []
