"""Measurement of ASR errors on simulated utterances, for the simulator's error model."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np

from voicebot.asr.loading import load_recognition_model
from voicebot.asr.recognition import Recognition
from voicebot.audio.samples import make_silence, slice_circular
from voicebot.common.errors import InputError
from voicebot.common.progress import track_progress
from voicebot.common.settings import Settings
from voicebot.dialog.frame import ExpectedSlot
from voicebot.domains.bus.biasing import build_biasing_context
from voicebot.domains.bus.nlu.parser import NluParser
from voicebot.domains.bus.rule_policy import RulesPolicy
from voicebot.evaluation.spoken_calls import build_tts_text, load_background_noise
from voicebot.runtime.bot import Bot, load_bot
from voicebot.simulation.asr_errors import AsrMeasurement, AsrOutcome
from voicebot.simulation.calls import Simulator, generate_scenarios
from voicebot.simulation.meaning import extract_semantics
from voicebot.simulation.profiles import TRAINING_PROFILES
from voicebot.simulation.utterances import UserUtterance
from voicebot.simulation.voices import TUNING_VOICES, CallerVoice, get_clip_directory

SNRS_DB = (40, 10, 3, -3)  # low enough for frequent errors, to simulate high error rates


def generate_user_utterances(bot: Bot) -> Iterator[tuple[UserUtterance, ExpectedSlot]]:
    """Yield each simulated utterance that has a meaning, with the slot that was requested."""
    scenarios = generate_scenarios(400, TRAINING_PROFILES, [0.3], "hearings")
    for call in Simulator(bot.agent, bot.planner).run(scenarios):
        expected_slot: ExpectedSlot = "origin"
        for simulated_turn in call.simulated_turns:
            if extract_semantics(
                simulated_turn.user_utterance.text, expected_slot, bot.agent.domain.nlu_parser
            ):
                yield simulated_turn.user_utterance, expected_slot
            expected_slot = simulated_turn.turn.prompt.expected_slot


def build_measurement(
    utterance: UserUtterance,
    expected_slot: ExpectedSlot,
    recognition: Recognition,
    parser: NluParser,
) -> AsrMeasurement:
    """Compare the semantics of the hypotheses in `recognition` with those of `utterance`."""
    reference = extract_semantics(utterance.text, expected_slot, parser)
    best = extract_semantics(recognition.text, expected_slot, parser)
    probabilities: dict[Hashable, float] = defaultdict(float)
    for hypothesis in recognition.hypotheses:
        semantics = extract_semantics(hypothesis.text, expected_slot, parser)
        probabilities[semantics] += hypothesis.probability
    competitors = probabilities.keys() - {reference, best, None}
    error_outcome = AsrOutcome.WRONG if best else AsrOutcome.LOST
    return AsrMeasurement(
        has_values=bool(utterance.values),
        outcome=AsrOutcome.RIGHT if best == reference else error_outcome,
        confidence=min(probabilities[best], 1),
        reference_probability=0 if best == reference else probabilities[reference],
        competitor_probability=max((probabilities[key] for key in competitors), default=0),
    )


def collect_asr_measurements(
    settings: Settings, noise_paths: Sequence[Path], utterance_count: int
) -> list[AsrMeasurement]:
    """Synthesize `utterance_count` utterances, and recognize each at every SNR in SNRS_DB."""
    noises = [load_background_noise(path, 0) for path in noise_paths]
    bot = load_bot(settings, RulesPolicy())
    parser = bot.agent.domain.nlu_parser
    utterances = list(generate_user_utterances(bot))
    if utterance_count > len(utterances):
        raise InputError(
            f"--utterances is {utterance_count}, but the simulation generates {len(utterances)}. "
            "Pass at most that many."
        )
    recognizer = load_recognition_model(settings.recognition).create_stream()
    voices = [CallerVoice(name, get_clip_directory(settings)) for name in TUNING_VOICES]
    rng, measurements = Random(0), []
    sample = rng.sample(utterances, utterance_count)
    for utterance, expected_slot in track_progress(sample, "Recognizing"):
        speech = rng.choice(voices).synthesize_normalized_speech(build_tts_text(utterance, bot))
        clip = np.concatenate([make_silence(300), speech, make_silence(100)])
        for snr_db in SNRS_DB:
            offset = rng.randrange(1 << 30)
            noise = slice_circular(rng.choice(noises), offset, len(clip))
            recognizer.begin(build_biasing_context(parser, expected_slot))
            recognizer.hear(clip + noise * np.float32(10 ** (-snr_db / 20)))
            recognition = recognizer.result()
            measurements.append(build_measurement(utterance, expected_slot, recognition, parser))
    return measurements
