"""Collection of simulated spoken calls, as training data for the sentiment and IQ estimators."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from voicebot.common.progress import track_progress
from voicebot.common.settings import Settings
from voicebot.evaluation.spoken_calls import (
    EvaluationConfig,
    load_background_noise,
    run_spoken_calls,
)
from voicebot.simulation.calls import DEFAULT_SERVICE_DATE, generate_scenarios
from voicebot.simulation.profiles import TRAINING_PROFILES
from voicebot.simulation.rating import AnnotatedExchange
from voicebot.simulation.voices import TUNING_VOICES

SNRS_DB = (30, 10, 5, 2, 0, -3)  # low enough for calls to fail, so that every IQ rating occurs


def collect_spoken_calls(
    settings: Settings, noise_paths: Sequence[Path], calls_per_snr: int, job_count: int
) -> list[list[AnnotatedExchange]]:
    """Run `calls_per_snr` calls at each of SNRS_DB, and return each call's exchanges."""
    for noise_path in noise_paths:
        load_background_noise(noise_path, 0)  # Reject an invalid file before the first call.
    profiles = [profile for profile in TRAINING_PROFILES if not profile.uses_text_input]
    calls = []
    for snr_db, noise_path in zip(track_progress(SNRS_DB, "Running calls"), cycle(noise_paths)):
        config = EvaluationConfig(settings, DEFAULT_SERVICE_DATE, noise_path, snr_db)
        scenarios = generate_scenarios(calls_per_snr, profiles, [0.0], f"replayed/{snr_db}")
        spoken_calls = run_spoken_calls(config, scenarios, TUNING_VOICES, job_count)
        calls += [call.annotated_exchanges for call in spoken_calls]
    return calls
