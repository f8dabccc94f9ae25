"""The options that several commands accept, and their conversion to settings."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, Literal, TypeAlias
from zoneinfo import ZoneInfo

from typer import Option

from voicebot.common.errors import InputError

if TYPE_CHECKING:
    from voicebot.common.settings import Settings
    from voicebot.runtime.bot import Bot
    from voicebot.session.clock import Clock

OptionName = Literal[
    "config", "feed", "now", "realtime", "asr", "tts", "policy", "seed", "data_dir", "json"
]
_Command: TypeAlias = "Callable[Concatenate[CommonOptions, ...], None]"

InputDevice = Annotated[str | None, Option(metavar="NAME", help="A microphone's name or index.")]
OutputDevice = Annotated[str | None, Option(metavar="NAME", help="A speaker's name or index.")]

_DEFAULT_OPTION_NAMES: set[OptionName] = {"config", "data_dir", "json"}
_SETTING_KEY_BY_OPTION = {
    "feed": "timetable.feed",
    "realtime": "realtime.sources",
    "asr": "recognition.engine",
    "tts": "synthesis.engine",
    "policy": "models.policy",
    "reward": "learning.reward",
    "echo": "audio.echo",
    "input_device": "audio.input_device",
    "output_device": "audio.output_device",
}


def _build_engine_option(*names: str) -> Any:
    return Option(metavar="ENGINE", help=f"{' or '.join(names)}.", autocompletion=lambda: names)


@dataclass(frozen=True)
class CommonOptions:
    """The values of the common options. One that a command does not accept has its default."""

    config: Annotated[Path | None, Option(metavar="FILE", help="A TOML settings file.")] = None
    feed: Annotated[Path | None, Option(metavar="PATH", help="A GTFS zip or directory.")] = None
    now: Annotated[str | None, Option(metavar="ISO", help="The time, in the feed's zone.")] = None
    realtime: Annotated[
        list[str] | None,
        Option(metavar="FILE|URL", help="A GTFS-Realtime source. It may be repeated."),
    ] = None
    asr: Annotated[str | None, _build_engine_option("moonshine", "vosk")] = None
    tts: Annotated[str | None, _build_engine_option("pyttsx3", "piper")] = None
    policy: Annotated[str | None, Option(metavar="FILE", help="A trained policy, or rules.")] = None
    seed: Annotated[int | None, Option(help="The random seed.")] = None
    data_dir: Annotated[Path | None, Option(metavar="DIR", help="The data directory.")] = None
    json: Annotated[bool, Option("--json", help="Print only JSON Lines.")] = False

    @property
    def has_overrides(self) -> bool:
        """Whether an option that can change the bot's replies was passed."""
        return bool(self.config or self.now or self._build_bot_overrides())

    def load_settings(self, base: Mapping[str, Any] | None = None, **options: Any) -> "Settings":
        """Return the settings of --config, overridden by `base` and then by the options.

        `base` holds values by setting key. `options` are the command's own, such as `input_device`.
        """
        from voicebot.common.settings import load_settings

        overrides = self._build_bot_overrides()
        overrides |= build_overrides(realtime=self.realtime or None, **options)
        settings = load_settings(
            self.config, {**(base or {}), **overrides, "data_dir": self.data_dir}
        )
        # Path.is_file would raise PermissionError for an inaccessible parent directory.
        if os.path.isfile(settings.data_dir):  # noqa: PTH113
            raise InputError(f"data_dir={settings.data_dir} is a file. Pass another --data-dir.")
        return settings

    def _build_bot_overrides(self) -> dict[str, Any]:
        return build_overrides(
            feed=self.feed, asr=self.asr, tts=self.tts, policy=self.policy, seed=self.seed
        )


_COMMON_PARAMETERS = inspect.signature(CommonOptions).parameters.values()


def add_common_options(
    *names: OptionName, exclude: Collection[OptionName] = ()
) -> Callable[[_Command], Callable[..., None]]:
    """Return a decorator that adds --config, --data-dir, --json and `names` to a command.

    The command receives their values as its first argument. Typer reads options from a function's
    signature, so the wrapper's signature lists them, except for `exclude`, after the command's own.
    """
    included = {*_DEFAULT_OPTION_NAMES, *names}.difference(exclude)
    common_parameters = [
        parameter for parameter in _COMMON_PARAMETERS if parameter.name in included
    ]

    def decorate_command(command: _Command) -> Callable[..., None]:
        @wraps(command)
        def invoke_command(**arguments: Any) -> None:
            options = CommonOptions(**{name: arguments.pop(name) for name in included})
            command(options, **arguments)

        _, *own_parameters = inspect.signature(command).parameters.values()
        signature = inspect.Signature([*own_parameters, *common_parameters])
        invoke_command.__signature__ = signature  # type: ignore[attr-defined]
        return invoke_command

    return decorate_command


def build_overrides(**options: Any) -> dict[str, Any]:
    """Return the values of `options` by setting key, omitting those that are None."""
    return {
        _SETTING_KEY_BY_OPTION.get(name, name): value
        for name, value in options.items()
        if value is not None
    }


def parse_local_time(text: str, zone: ZoneInfo) -> datetime:
    """Parse the ISO 8601 time `text` into a naive datetime in `zone`."""
    try:
        time = datetime.fromisoformat(text)
        if not 1900 <= time.year <= 2200:
            raise ValueError(text)
    except ValueError as error:
        raise InputError(f'"{text}" is not an ISO time such as 2027-03-02T17:00.') from error
    return time.astimezone(zone).replace(tzinfo=None) if time.tzinfo else time


def create_clock(bot: "Bot", now: str | None) -> "Clock":
    return bot.make_clock(parse_local_time(now, bot.timetable.zone) if now else None)
