"""The names that users' commands, settings, prompt files, programs and model files contain."""

from typer.main import get_command

import voicebot
from tests.contracts.golden_files import assert_matches_golden
from voicebot.asr.recognition import Status
from voicebot.cli.app import app
from voicebot.common.text_files import flatten_sections, read_toml
from voicebot.dialog.acts import Move, Style
from voicebot.dialog.frame import Completeness, Intent
from voicebot.doctor.result import CheckStatus
from voicebot.domains.bus import features
from voicebot.domains.bus.actions import Action
from voicebot.domains.bus.frame import BusIntent
from voicebot.domains.bus.prompts import BUNDLED_PROMPTS_PATH
from voicebot.domains.bus.state import PromptPrefix
from voicebot.estimators import iq, sentiment
from voicebot.estimators.exchange import Activity
from voicebot.session.events import MicrophoneMode
from voicebot.session.turn_detector import TurnCommand
from voicebot.transit.routing.journey import Reason


def format_parameter(parameter):
    if parameter.param_type_name == "argument":
        return f"<{parameter.metavar or parameter.name}>"
    return " ".join([*parameter.opts, *parameter.secondary_opts])


def iterate_commands(path, command):
    yield path, [format_parameter(parameter) for parameter in command.params]
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from iterate_commands(f"{path} {name}", subcommand)


def test_command_tree_matches_golden_file():
    assert_matches_golden("commands", dict(iterate_commands("voicebot", get_command(app))))


def test_setting_keys_match_golden_file(default_settings):
    assert_matches_golden("setting_keys", sorted(flatten_sections(default_settings.model_dump())))


def test_prompt_keys_match_golden_file():
    assert_matches_golden("prompt_keys", sorted(flatten_sections(read_toml(BUNDLED_PROMPTS_PATH))))


def test_action_labels_match_golden_file():
    assert_matches_golden("action_labels", [action.label for action in Action])


def test_exported_names_match_golden_file():
    assert_matches_golden("exported_names", sorted(voicebot.__all__))
    assert all(hasattr(voicebot, name) for name in voicebot.__all__)


def test_feature_names_match_golden_files():
    assert_matches_golden("sentiment_features", sentiment.FEATURE_SCHEMA)
    assert_matches_golden("iq_features", iq.FEATURE_SCHEMA)
    assert_matches_golden("policy_features", features.FEATURE_SPACE.schema)


def test_enum_values_match_golden_file():
    enums = {
        "activity": Activity,
        "completeness": Completeness,
        "doctor_status": CheckStatus,
        "floor_command": TurnCommand,
        "intent": [*Intent, *BusIntent],
        "microphone": MicrophoneMode,
        "move": Move,
        "no_trip_reason": Reason,
        "notice": PromptPrefix,
        "recognition_status": Status,
        "sentiment_label": sentiment.Label,
        "style": Style,
    }
    values = {name: [member.value for member in enum] for name, enum in enums.items()}
    assert_matches_golden("enum_values", values)
