"""A progress bar for long-running loops."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def track_progress(items: Sequence[T], description: str) -> Iterable[T]:
    """Yield `items`, with a progress bar on stderr if it is a terminal."""
    console = Console(stderr=True)
    return track(
        items, description, console=console, transient=True, disable=not console.is_terminal
    )
