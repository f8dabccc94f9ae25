"""The entry point of the low-priority worker process that updates the policy.

Its configuration is the settings. Each request is a call's `Trajectory`, and the response is the
number of the new checkpoint, or None if the update was rejected.
"""

import os
import sys

from voicebot.common.settings import Settings
from voicebot.common.worker_process import RequestHandler, serve_requests


def _create_update_handler(settings: Settings) -> RequestHandler:
    # Deferred, so that torch is imported at the low priority.
    from voicebot.training.policy.online.checkpointed_trainer import CheckpointedTrainer

    return CheckpointedTrainer(settings).train_on_call


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(19)
    serve_requests(_create_update_handler)
