"""Paths of the bundled files, in a checkout or in an installed wheel."""

from pathlib import Path

from voicebot.common.errors import InputError

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_ROOT_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "assets").is_dir() else _PACKAGE_DIRECTORY.parent
)

ASSETS_DIRECTORY = _ROOT_DIRECTORY / "assets"
MODELS_DIRECTORY = ASSETS_DIRECTORY / "models"
DEFAULT_CONFIG_PATH = _ROOT_DIRECTORY / "config.toml"


def example_call(name: str) -> Path:
    """Return the directory of the bundled call `name`, which has one audio file per turn."""
    names = sorted(path.name for path in (ASSETS_DIRECTORY / "calls").iterdir() if path.is_dir())
    if name not in names:
        raise InputError(f'There is no example call "{name}". Choose from {", ".join(names)}.')
    return ASSETS_DIRECTORY / "calls" / name
