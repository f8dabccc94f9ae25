"""Generation of a new study's protocol file, with tasks sampled from the timetable."""

import json
import uuid
from datetime import date
from functools import partial
from pathlib import Path

import jinja2

from voicebot.common.errors import InputError
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.private_files import Json, write_private_file
from voicebot.common.settings import load_settings
from voicebot.common.study_layout import PROTOCOL_FILE_NAME
from voicebot.policy.rewards import REWARDS
from voicebot.recording.provenance import serialize_settings
from voicebot.runtime.bot import Bot
from voicebot.study import protocol
from voicebot.study.cards import sample_tasks

_MIN_TASK_COUNT = 8


def create_protocol_file(
    directory: Path, bot: Bot, day: date, design: str, calls_per_condition: int
) -> Path:
    if directory.exists() and (directory.is_file() or any(directory.iterdir())):
        raise InputError(f"{directory} already exists. Pass a new or empty directory.")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(ASSETS_DIRECTORY / "study"), trim_blocks=True
    )
    environment.filters["quoted"] = partial(json.dumps, ensure_ascii=False)
    text = environment.get_template("protocol.toml.jinja").render(
        version=protocol.VERSION,
        id=f"s{uuid.uuid4().hex[:8]}",
        title=directory.resolve().name,
        design=design,
        seed=bot.settings.seed,
        calls_per_condition=calls_per_condition,
        settings=_get_non_default_settings(bot),
        rewards=REWARDS,
        tasks=sample_tasks(bot, day, max(_MIN_TASK_COUNT, 2 * calls_per_condition)),
    )
    write_private_file(directory / PROTOCOL_FILE_NAME, text.rstrip() + "\n")
    return directory / PROTOCOL_FILE_NAME


def _get_non_default_settings(bot: Bot) -> Json:
    """Return the non-default settings, except the seed, devices, policy and reward."""
    defaults = serialize_settings(load_settings())
    return {
        key: value
        for key, value in serialize_settings(bot.settings).items()
        if value != defaults[key] and not key.endswith(("seed", ".policy", ".reward", "_device"))
    }
