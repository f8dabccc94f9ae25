"""The --learn option of talk, chat and replay."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from voicebot.cli.printing import print_event

if TYPE_CHECKING:
    from voicebot.common.settings import Settings
    from voicebot.training.policy.online.learner import OnlineLearner

Learn = Annotated[bool, Option("--learn", help="Update the policy after each call.")]


def open_learner(
    settings: "Settings", learn: bool, as_json: bool, is_live: bool = False
) -> AbstractContextManager["OnlineLearner | None"]:
    if not learn:
        return nullcontext()
    from voicebot.training.policy.online.learner import OnlineLearner

    learner = OnlineLearner(settings, is_live)
    learner.listener = partial(print_event, as_json=as_json)
    return learner
