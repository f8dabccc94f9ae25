"""Sequential execution of all checks, isolated from each other's exceptions and hangs."""

import queue
import threading
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING

from voicebot.audio.devices import DeviceUnavailableError
from voicebot.common.errors import VoicebotError
from voicebot.common.settings import Settings
from voicebot.doctor.audio_checks import AudioChecks
from voicebot.doctor.component_checks import ComponentChecks
from voicebot.doctor.result import REINSTALL_REMEDY, CheckResult, make_failure_result

if TYPE_CHECKING:
    from voicebot.transit.timetable import Timetable

# A check returns None, and is skipped, if a check that it depends on has failed.
CheckFunction = Callable[[], CheckResult | None]

DEVICE_TIMEOUT_S = 20
LOADING_TIMEOUT_S = 180  # first use may import a large feed or download a voice
_RESTART_AUDIO_REMEDY = "Close other audio applications, and reconnect the device."


def run_checks(
    settings: Settings,
    get_time: Callable[["Timetable"], datetime],
    show_instruction: Callable[[str], None],
) -> Iterator[tuple[str, CheckResult]]:
    """Yield (check name, result) pairs. `show_instruction` displays a request to the user."""
    components, audio = ComponentChecks(settings), AudioChecks(settings, show_instruction)
    component_checks: dict[str, CheckFunction] = {
        "data folder": components.check_data_directory,
        "timetable": partial(components.check_timetable, get_time),
        "live data": partial(components.check_realtime, get_time),
        "prompts": components.check_prompts,
        "synthesizer": components.check_synthesizer,
        "recognizer": components.check_recognizer,
        "sentiment": components.check_sentiment_detector,
        "iq": components.check_iq_estimator,
        "policy": components.check_policy,
    }
    audio_checks: dict[str, CheckFunction] = {
        "microphone": partial(audio.check_device, "input"),
        "speaker": partial(audio.check_device, "output"),
        "streams": lambda: audio.check_streams(components.synthesized_audio),
        "echo": audio.check_echo,
        "level": audio.check_input_level,
    }
    for checks, timeout_s, default_remedy in [
        (component_checks, LOADING_TIMEOUT_S, REINSTALL_REMEDY),
        (audio_checks, DEVICE_TIMEOUT_S, _RESTART_AUDIO_REMEDY),
    ]:
        for name, check in checks.items():
            if result := run_check_with_timeout(check, timeout_s, default_remedy):
                yield name, result


def run_check_with_timeout(
    check: CheckFunction, timeout_s: float, default_remedy: str
) -> CheckResult | None:
    """Run `check` in a daemon thread, and convert an exception or timeout to a failure result.

    `default_remedy` is used for errors that carry no remedy of their own.
    """
    results: queue.SimpleQueue[CheckResult | None] = queue.SimpleQueue()

    def run_check() -> None:
        try:
            results.put(check())
        except DeviceUnavailableError as error:
            results.put(make_failure_result(str(error), default_remedy))
        except VoicebotError as error:
            results.put(make_failure_result(*str(error).split("\n", 1)))
        except Exception as error:
            results.put(make_failure_result(f"{type(error).__name__}: {error}", default_remedy))

    threading.Thread(target=run_check, daemon=True).start()
    try:
        return results.get(timeout=timeout_s)
    except queue.Empty:
        return make_failure_result(f"Timed out after {timeout_s:g} s.", default_remedy)
