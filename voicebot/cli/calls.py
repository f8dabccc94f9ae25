"""`voicebot evaluate calls`: end-to-end evaluation on spoken calls by simulated users."""

import math
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from voicebot.cli.options import CommonOptions, add_common_options
from voicebot.cli.policy import get_simulation_date, print_scores
from voicebot.common.errors import InputError
from voicebot.common.printable import replace_unprintable

_DEFAULT_SNR_DB = 10.0


@add_common_options("feed", "now", "asr", "tts", "policy", "seed")
def evaluate_calls(
    options: CommonOptions,
    calls: Annotated[int, Option(min=1, max=100_000, help="Number of calls.")] = 200,
    voice: Annotated[
        list[str] | None, Option(metavar="NAME", help="Piper voices. Default: three held-out ones.")
    ] = None,
    noise: Annotated[Path | None, Option(metavar="FILE", help="Background noise.")] = None,
    snr: Annotated[
        float | None,
        Option(min=-20, max=80, help=f"Speech-to-noise ratio in dB. Default: {_DEFAULT_SNR_DB}."),
    ] = None,
    jobs: Annotated[int, Option(min=1, max=256, help="Parallel processes.")] = 1,
    show: Annotated[
        int, Option(min=0, metavar="N", help="Print the N worst calls on standard error.")
    ] = 0,
) -> None:
    """Evaluate the whole bot on spoken calls by simulated users, who react to its replies."""
    from rich.console import Console
    from rich.progress import track

    from voicebot.evaluation.policy_metrics import summarize_metrics
    from voicebot.evaluation.spoken_calls import EvaluationConfig, run_spoken_calls
    from voicebot.simulation.calls import generate_scenarios
    from voicebot.simulation.profiles import HELD_OUT_PROFILES
    from voicebot.simulation.voices import HELD_OUT_VOICES

    if snr is None:
        snr = _DEFAULT_SNR_DB
    elif not noise:
        raise InputError("--snr sets the level of --noise. Pass --noise FILE too, or omit --snr.")
    if math.isnan(snr):
        raise InputError("--snr is NaN. Pass a number of decibels, such as 10.")
    settings = options.load_settings()
    evaluation_config = EvaluationConfig(
        settings, get_simulation_date(settings, options.now), noise, snr
    )
    scenarios = generate_scenarios(calls, HELD_OUT_PROFILES, [0.0], f"spoken/{settings.seed}")
    pending_calls = run_spoken_calls(evaluation_config, scenarios, voice or HELD_OUT_VOICES, jobs)
    console = Console(stderr=True)
    finished_calls = list(
        track(pending_calls, "Calling", calls, console=console, disable=not console.is_terminal)
    )
    for call in sorted(finished_calls, key=lambda call: call.metrics.reward)[:show]:
        print(*map(replace_unprintable, call.transcript_lines), "", sep="\n", file=sys.stderr)
    scores = summarize_metrics([call.metrics for call in finished_calls])
    print_scores({"snr_db": snr if noise else None, **scores}, options.json)
