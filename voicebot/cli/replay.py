"""`voicebot replay`: run audio files or recordings through the pipeline, with no device."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from voicebot.cli.failures import translate_exception
from voicebot.cli.feed import warn_about_feed_errors
from voicebot.cli.learning import Learn, open_learner
from voicebot.cli.options import CommonOptions, add_common_options, parse_local_time
from voicebot.common.errors import InputError
from voicebot.common.paths import example_call

if TYPE_CHECKING:
    from voicebot.common.settings import Settings
    from voicebot.evaluation.replay.results import CallResult
    from voicebot.session.events import Event

_MIN_CALLS_PER_JOB = 4  # With fewer, loading the models in each process outweighs the gain.
_INTERRUPTED_MESSAGE = "The replay was interrupted before it had finished."


@add_common_options("feed", "now", "realtime", "asr", "tts", "policy", "seed")
def replay_calls(
    options: CommonOptions,
    paths: Annotated[
        list[Path] | None,
        Argument(help="The turns of one call, a directory for each call, or recordings."),
    ] = None,
    example: Annotated[
        str | None, Option(metavar="NAME", help="A bundled call, such as airport.")
    ] = None,
    jobs: Annotated[
        int | None,
        Option(min=1, max=256, help="Processes. Default: up to one for each core."),
    ] = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write JUnit XML here.")] = None,
    strict: Annotated[
        bool,
        Option(
            "--strict",
            help="Also fail a call that is not fully checked, or that differs from its recording "
            "under options such as --policy.",
        ),
    ] = False,
    learn: Learn = False,
) -> None:
    """Replay audio files or recorded calls to the bot.

    Exits with 1 if a call does not meet its expectations.csv, or if a recorded call differs from
    its recording although no setting was overridden. The JUnit file has a failure or an error
    exactly when the exit status is not 0.
    """
    from voicebot.cli.replay_output import ReplayOutput
    from voicebot.evaluation.replay import runner
    from voicebot.evaluation.replay.results import ResultStatus, evaluate_outcome
    from voicebot.recording.provenance import filter_applicable_settings
    from voicebot.runtime.model_cache import ModelCache
    from voicebot.transit.feeds import open_timetable

    def load_call_settings(recorded_settings: dict[str, Any]) -> "Settings":
        return options.load_settings(filter_applicable_settings(recorded_settings, options.config))

    with _collect_results(junit) as results:
        paths = [*(paths or ()), *([example_call(example)] if example else ())]
        if not paths:
            raise InputError("No input. Pass audio files or a directory, or try --example airport.")
        get_start_time = partial(parse_local_time, options.now) if options.now else None
        calls = runner.find_jobs(paths, load_call_settings, get_start_time)
        if learn and not all(call.files for call in calls):
            raise InputError(
                "--learn takes audio files. For recorded calls, run `voicebot train policy DIR`."
            )
        if (settings := load_call_settings({})).timetable.feed:
            warn_about_feed_errors(open_timetable(settings.timetable, settings.data_dir))
        default_process_count = min(os.cpu_count() or 1, len(calls) // _MIN_CALLS_PER_JOB)
        process_count = 1 if learn else jobs or default_process_count
        with ReplayOutput(len(calls), options.json) as output:

            def report_outcome(outcome: runner.ReplayOutcome) -> None:
                results.append(evaluate_outcome(outcome, options.has_overrides, strict))
                output.print_outcome(outcome, results[-1])

            if process_count > 1 and len(calls) > 1:
                with closing(runner.run_in_parallel(calls, process_count)) as outcomes:
                    for outcome in outcomes:
                        for turn in outcome.turns:
                            output.print_turn(turn)
                        report_outcome(outcome)
            else:
                with (
                    open_learner(calls[0].settings, learn, options.json) as learner,
                    closing(ModelCache()) as model_cache,
                ):

                    def handle_event(event: "Event") -> None:
                        output.print_event(event)
                        if learner:
                            learner(event)

                    for call in calls:
                        report_outcome(runner.run_job(call, model_cache, handle_event, learner))
    if any(result.status is ResultStatus.FAILED for result in results):
        raise Exit(1)


@contextmanager
def _collect_results(junit_path: Path | None) -> Iterator[list["CallResult"]]:
    """Yield a list for the results, and write them to `junit_path` however the block ends."""
    from voicebot.audio.files import is_audio_file
    from voicebot.common.atomic import check_writable, write_atomically
    from voicebot.evaluation.replay.junit import build_junit_xml

    results: list[CallResult] = []
    if junit_path is None:
        yield results
        return
    check_writable(junit_path)
    if is_audio_file(junit_path) or (junit_path.suffix.lower() == ".csv" and junit_path.exists()):
        raise InputError(f"--junit would overwrite {junit_path}. Pass a name such as junit.xml.")
    if junit_path.is_file() and not junit_path.is_symlink():
        # An earlier run's report must not survive SIGKILL and count as this run's.
        write_atomically(junit_path, build_junit_xml([], _INTERRUPTED_MESSAGE))
    try:
        yield results
    except BaseException as error:
        run_error = (
            str(translate_exception(error))
            if isinstance(error, Exception)
            else _INTERRUPTED_MESSAGE
        )
        with suppress(OSError):  # Report the first error.
            write_atomically(junit_path, build_junit_xml(results, run_error))
        raise
    write_atomically(junit_path, build_junit_xml(results))
