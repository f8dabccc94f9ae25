"""Job execution on a Dask cluster, with errors for a missing scheduler or lost workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from voicebot.common.errors import InputError, VoicebotError

T = TypeVar("T")

_CONNECT_TIMEOUT_S = 5
WORKER_TIMEOUT_S = 30  # for a worker to join, or to be restarted
_RESUME_HINT = "Run the command again to resume from the completed runs."


def run_on_cluster(address: str, jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
    """Run `jobs` on the scheduler at `address`, and yield results in completion order.

    Raises VoicebotError after WORKER_TIMEOUT_S without a worker, as Dask would wait indefinitely.
    """
    dask = _import_distributed()
    with _connect_to_scheduler(dask, address) as client:
        pending_futures = {client.submit(job, pure=False) for job in jobs}
        while pending_futures:
            try:
                client.wait_for_workers(1, timeout=WORKER_TIMEOUT_S)
            except TimeoutError as error:
                raise VoicebotError(
                    f"The cluster has no worker. Start one.\n{_RESUME_HINT}"
                ) from error
            with suppress(TimeoutError):
                dask.wait(pending_futures, timeout=1, return_when="FIRST_COMPLETED")
            for future in [future for future in pending_futures if future.done()]:
                pending_futures.remove(future)
                try:
                    yield future.result(timeout=WORKER_TIMEOUT_S)
                except (dask.KilledWorker, TimeoutError) as error:
                    raise VoicebotError(f"A worker of the cluster died.\n{_RESUME_HINT}") from error


def _import_distributed() -> Any:
    try:
        import distributed
    except ImportError as error:
        raise InputError('--dask needs an extra: pip install "voicebot[dask]".') from error
    return distributed


def _connect_to_scheduler(dask: Any, address: str) -> Any:
    try:
        return dask.Client(address, timeout=_CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(
            f'No Dask scheduler answers at "{address}". Start one with `dask scheduler`.'
        ) from error
