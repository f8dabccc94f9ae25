"""Guards against deleting or overwriting the user's files without explicit permission."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option, confirm

from voicebot.common.errors import InputError

Force = Annotated[bool, Option("--force", help="Overwrite existing output.")]
Yes = Annotated[bool, Option("--yes", help="Skip the confirmation prompt.")]


def confirm_deletion(description: str, yes: bool) -> None:
    """Return only if --yes was passed, or the user agrees at a terminal.

    `description` names what is deleted and its path, such as "3 checkpoints in /x/policy".
    """
    if yes:
        return
    if not sys.stdin.isatty():
        raise InputError(
            f"Cannot ask before deleting {description}: standard input is not a terminal.\n"
            "Pass --yes to confirm the deletion."
        )
    confirm(f"Permanently delete {description}?", abort=True, err=True)


def refuse_overwrite(path: Path, force: bool, alternative: str = "") -> None:
    """Raise InputError if `path` is a non-empty regular file and --force was not passed.

    `alternative` is the message's second line, which says how to keep the file.
    """
    if not force and path.is_file() and path.stat().st_size:
        raise InputError(
            f"{path} already exists. Pass --force to overwrite it.\n{alternative}".strip()
        )
