"""Parallel execution of an experiment's tasks, with a result cache for resuming."""

import hashlib
import inspect
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from joblib import delayed
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from voicebot.common.atomic import write_atomically
from voicebot.common.errors import InputError
from voicebot.common.parallel import create_parallel
from voicebot.experiments.cluster import run_on_cluster

FORMAT_VERSION = 1

Task = TypeVar("Task")
Result = dict[str, Any]
Job = Callable[[], tuple[str, Result]]


@dataclass(frozen=True)
class Runner:
    output_directory: Path
    jobs: int = 1
    dask: str | None = None  # a scheduler's address
    check_output: Callable[[Path], None] = lambda path: None  # raises if it must not be written

    def run_tasks(
        self,
        run_task: Callable[[Task], Result],
        tasks: Sequence[Task],
        input_files: Iterable[Path],
        output_names: Iterable[str] = (),
    ) -> list[Result]:
        """Return `run_task(task)` for each task, reusing cached results.

        The cache key is the task's repr and the content of `input_files`: data, models and source
        code. `output_names` are the result files, which are checked before any task runs.
        """
        fingerprint = FORMAT_VERSION, [_hash_file(path) for path in input_files]
        cache_keys = [
            hashlib.sha256(f"{fingerprint} {task!r}".encode()).hexdigest()[:24] for task in tasks
        ]
        results = {
            cache_key: cached
            for cache_key in cache_keys
            if (cached := self._load_cached_result(cache_key))
        }
        pending_tasks = {
            cache_key: task
            for cache_key, task in zip(cache_keys, tasks, strict=True)
            if cache_key not in results
        }
        if pending_tasks:
            self.prepare_outputs(output_names)
        console = Console(stderr=True)
        if results:
            console.print(f"{len(results)} of {len(tasks)} runs were already done.")
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        progress = Progress(*columns, console=console, disable=not console.is_terminal)
        jobs = [
            partial(_run_keyed_task, run_task, cache_key, task)
            for cache_key, task in pending_tasks.items()
        ]
        with progress:
            progress_id = progress.add_task("Runs", total=len(tasks), completed=len(results))
            for cache_key, result in self._iter_completed_jobs(jobs):
                write_atomically(self._get_cache_path(cache_key), json.dumps(result))
                results[cache_key] = result
                progress.advance(progress_id)
        return [results[cache_key] for cache_key in cache_keys]

    def _get_cache_path(self, cache_key: str) -> Path:
        return self.output_directory / "runs" / f"{cache_key}.json"

    def _load_cached_result(self, cache_key: str) -> Result | None:
        with suppress(OSError, ValueError):
            return dict(json.loads(self._get_cache_path(cache_key).read_bytes()))
        return None

    def prepare_outputs(self, output_names: Iterable[str]) -> None:
        """Raise InputError if the directory is unwritable, or `check_output` rejects a file."""
        for name in output_names:
            self.check_output(self.output_directory / name)
        try:
            (self.output_directory / "runs").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot write to {self.output_directory}: {error.strerror}. "
                "Pass another directory as --out."
            ) from error

    def _iter_completed_jobs(self, jobs: Sequence[Job]) -> Iterator[tuple[str, Result]]:
        if self.dask is None:
            parallel = create_parallel(self.jobs, return_as="generator_unordered", batch_size=1)
            yield from parallel(delayed(job)() for job in jobs)
        else:
            yield from run_on_cluster(self.dask, jobs)


def list_source_files(*modules: ModuleType) -> list[Path]:
    """Return the source file of each module, and every top-level file of each package."""
    files = [Path(inspect.getfile(module)) for module in modules]
    return [
        source
        for file in files
        for source in (sorted(file.parent.glob("*.py")) if file.stem == "__init__" else [file])
    ]


def _run_keyed_task(
    run_task: Callable[[Task], Result], cache_key: str, task: Task
) -> tuple[str, Result]:
    return cache_key, run_task(task)


def _hash_file(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
