"""A spoken bus-information bot that estimates sentiment and call quality. See `Voicebot`."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from voicebot.api.bot import Voicebot as Voicebot
    from voicebot.api.types import Situation as Situation
    from voicebot.api.types import Turn as Turn
    from voicebot.asr.recognition import Recognition as Recognition
    from voicebot.asr.recognition import Recognizer as Recognizer
    from voicebot.asr.recognition import Status as Status
    from voicebot.common.errors import InputError as InputError
    from voicebot.common.errors import VoicebotError as VoicebotError
    from voicebot.common.paths import example_call as example_call
    from voicebot.dialog.acts import Move as Move
    from voicebot.dialog.acts import Style as Style
    from voicebot.dialog.decision import Decision as Decision
    from voicebot.dialog.decision import Policy as Policy
    from voicebot.domains.bus.actions import Action as Action
    from voicebot.policy.rewards import REWARDS as REWARDS
    from voicebot.policy.rewards import Episode as Episode

# Disable telemetry. ONNX Runtime and huggingface_hub read these variables at import time.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

# Exported names are imported lazily, so that `voicebot --help` loads none of these modules.
_EXPORT_MODULES = {
    "Voicebot": "api.bot",
    "Action": "domains.bus.actions",
    "Move": "dialog.acts",
    "Style": "dialog.acts",
    "Decision": "dialog.decision",
    "Policy": "dialog.decision",
    "Situation": "api.types",
    "Turn": "api.types",
    "InputError": "common.errors",
    "VoicebotError": "common.errors",
    "example_call": "common.paths",
    "REWARDS": "policy.rewards",
    "Episode": "policy.rewards",
    "Recognition": "asr.recognition",
    "Recognizer": "asr.recognition",
    "Status": "asr.recognition",
}

if not TYPE_CHECKING:  # With a module `__getattr__`, type checkers accept misspelled names.
    __all__ = list(_EXPORT_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _EXPORT_MODULES:
            raise AttributeError(f"module 'voicebot' has no attribute {name!r}")
        return getattr(import_module(f"voicebot.{_EXPORT_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
