"""The text with which `voicebot study forget` lists the deleted and the remaining data."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from voicebot.study.derived_data import Inventory


def describe_deleted_data(
    heading: str, inventory: "Inventory", study_directory: Path
) -> Iterator[str]:
    yield f"{heading}: {inventory.call_count} calls and {inventory.label_count} labelled turns."
    yield from _format_section(
        "Deleted with them: the reports and the export, with any edits", inventory.outputs
    )
    yield from _format_section(
        "Deleted with them: checkpoints that learned from their calls. Rebuild them with "
        f"`voicebot study learn {study_directory}`",
        inventory.checkpoints,
    )
    yield from _format_section(
        "Deleted with them: models in the study trained on their data. Train them again",
        inventory.study_models,
    )


def describe_remaining_data(inventory: "Inventory", search_paths: Sequence[Path]) -> Iterator[str]:
    yield from _format_section(
        "Not deleted: models trained on their data. Delete or retrain them", inventory.other_models
    )
    yield from _format_section(
        "Not deleted: models with no complete record of their training data. "
        "Delete or retrain any that came from this study",
        inventory.unverified_models,
    )
    yield from _format_section(
        "Not deleted: later calls' copies of a policy that may have learned from them. "
        "Delete them unless you need to replay those calls",
        inventory.policy_copies,
    )
    yield from _format_section(
        "Not deleted: your own files in the study. Check them for their data", inventory.user_files
    )
    yield (
        f"Models were also looked for in {', '.join(map(str, search_paths))}. "
        "Delete any copies that you made elsewhere."
    )


def _format_section(title: str, paths: Sequence[Path]) -> Iterator[str]:
    """Yield `title` and a line per path. Numbered checkpoints of one directory share a line."""
    if paths:
        yield f"{title}:"
    for _, group in groupby(paths, lambda path: path.parent if path.stem.isdecimal() else path):
        first, *others = group
        suffix = f" to {others[-1].name} ({len(others) + 1} files)" if others else ""
        yield f"  {first}{suffix}"
