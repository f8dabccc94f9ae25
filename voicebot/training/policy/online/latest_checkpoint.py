"""The checkpoint from which online learning continues."""

import numpy as np

from voicebot.common.errors import InputError
from voicebot.common.settings import Settings
from voicebot.domains.bus.policies import load_hcn_policy
from voicebot.policy.checkpoints import CheckpointStore
from voicebot.policy.hcn import HcnPolicy


def load_or_create_checkpoint(settings: Settings) -> tuple[int, HcnPolicy]:
    """Return the number and the policy of the latest checkpoint.

    If there is none, the policy of `settings` is first saved as checkpoint 0.
    """
    checkpoints, name = CheckpointStore(settings.data_dir), settings.models.policy
    is_custom_policy = name not in ("", "hcn", "learned")
    if not checkpoints.list_numbers():
        initial_policy = load_hcn_policy(name if is_custom_policy else "")
        checkpoints.add_checkpoint(initial_policy.with_exploration(None).to_model())
    elif is_custom_policy and not _has_equal_weights(
        load_hcn_policy(name), load_checkpoint_policy(checkpoints, 0)
    ):
        raise InputError(
            f"The checkpoints in {checkpoints.directory} started from another policy than {name}. "
            "Pass another --data-dir, or run `voicebot policy reset`."
        )
    number = checkpoints.get_latest_number()
    return number, load_checkpoint_policy(checkpoints, number)


def load_checkpoint_policy(checkpoints: CheckpointStore, number: int) -> HcnPolicy:
    return load_hcn_policy(str(checkpoints.get_path(number)))


def _has_equal_weights(first: HcnPolicy, second: HcnPolicy) -> bool:
    first_arrays, second_arrays = first.to_model().arrays, second.to_model().arrays
    return all(np.array_equal(array, second_arrays[name]) for name, array in first_arrays.items())
