"""Spoken calls by simulated users, run through the full speech pipeline in virtual time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from random import Random

from joblib import delayed

from voicebot.asr.recognition import Status
from voicebot.audio.files import read_audio
from voicebot.audio.samples import (
    SAMPLE_RATE_HZ,
    Samples,
    compute_rms,
    scale_to_rms,
    slice_circular,
)
from voicebot.common.errors import InputError
from voicebot.common.parallel import create_parallel
from voicebot.common.settings import Settings
from voicebot.dialog.frame import ExpectedSlot
from voicebot.dialog.turn import DTMF_COMMANDS
from voicebot.domains.bus.turn import BusTurn
from voicebot.evaluation.policy_metrics import CallMetrics
from voicebot.runtime.bot import Bot
from voicebot.runtime.loading import open_speech_bot
from voicebot.simulation.calls import Scenario, SimulatedCall, SimulatedTurn, Simulator
from voicebot.simulation.meaning import extract_semantics
from voicebot.simulation.rating import AnnotatedExchange, annotate_exchanges
from voicebot.simulation.user import SimulatedUser
from voicebot.simulation.utterances import UserUtterance
from voicebot.simulation.voices import SPEECH_RMS, CallerVoice, get_clip_directory
from voicebot.transports.offline_runner import OfflineSessionRunner
from voicebot.tts.piper import fetch_voice_model

_CALLS_PER_JOB = 12  # each job reloads the models


@dataclass(frozen=True)
class EvaluationConfig:
    """The settings, service date and background noise of a set of spoken calls."""

    settings: Settings
    service_date: date
    noise_path: Path | None
    snr_db: float


@dataclass(frozen=True)
class SpokenCall:
    metrics: CallMetrics
    transcript_lines: tuple[str, ...]  # the reference text, recognized text and reply of each turn
    annotated_exchanges: list[AnnotatedExchange]


def load_background_noise(noise_path: Path, snr_db: float) -> Samples:
    samples = read_audio(noise_path)
    if len(samples) < SAMPLE_RATE_HZ or not compute_rms(samples):
        raise InputError(f"{noise_path} is silent or under a second long. Pass another noise file.")
    return scale_to_rms(samples, SPEECH_RMS * 10 ** (-snr_db / 20))


def build_tts_text(utterance: UserUtterance, bot: Bot) -> str:
    """Return the text to synthesize for `utterance`, with pronunciation overrides applied.

    A DTMF key is replaced by its spoken command, so that every turn goes through ASR.
    """
    if utterance.dtmf_key:
        text = DTMF_COMMANDS[utterance.dtmf_key]
    else:
        text = bot.agent.domain.nlu_parser.gazetteer.apply_pronunciations(utterance.text)
    return re.sub(r"\bA(?=M?\b)", "eigh ", text)  # Piper reads a lone "A" as the article.


def run_spoken_calls(
    config: EvaluationConfig, scenarios: Sequence[Scenario], voices: Sequence[str], job_count: int
) -> Iterator[SpokenCall]:
    """Run one call per scenario with round-robin `voices`, and yield them in completion order."""
    if config.noise_path:
        load_background_noise(config.noise_path, config.snr_db)
    for voice in voices:
        fetch_voice_model(voice)  # Download before the jobs start, to avoid a race.
    assignments = [(voice, scenarios[index :: len(voices)]) for index, voice in enumerate(voices)]
    tasks = [
        delayed(_run_call_batch)(config, voice_scenarios[start : start + _CALLS_PER_JOB], voice)
        for voice, voice_scenarios in assignments
        for start in range(0, len(voice_scenarios), _CALLS_PER_JOB)
    ]
    for calls in create_parallel(job_count, return_as="generator_unordered")(tasks):
        yield from calls


class _NoisySessionRunner(OfflineSessionRunner):
    noise: Samples | None = None
    noise_offset = 0

    def simulate_input_frame(self, caller_frame: Samples, reference_frame: Samples) -> Samples:
        if self.noise is None:
            return caller_frame
        noise = slice_circular(self.noise, self.noise_offset, len(caller_frame))
        self.noise_offset += len(caller_frame)
        return caller_frame + noise


def _run_call_batch(
    config: EvaluationConfig, scenarios: Sequence[Scenario], voice_name: str
) -> list[SpokenCall]:
    settings = config.settings
    voice = CallerVoice(voice_name, get_clip_directory(settings))
    noise = load_background_noise(config.noise_path, config.snr_db) if config.noise_path else None
    calls = []
    with open_speech_bot(settings) as (bot, models):
        simulator = Simulator(bot.agent, bot.planner, config.service_date)
        for scenario in scenarios:
            user = simulator.create_user(scenario)
            runner = _NoisySessionRunner(settings, models, bot.make_clock(user.goal.now))
            runner.noise, runner.noise_offset = noise, Random(scenario.seed).randrange(1 << 30)
            call = _simulate_call(runner, user, voice, bot)
            goal_text = ", ".join(user.goal.slot_texts.values())
            heading = f"{scenario.profile.name} in {voice_name}: {goal_text}"
            transcript_lines = (heading, *_format_transcript(call))
            metrics = CallMetrics.from_call(call)
            calls.append(SpokenCall(metrics, transcript_lines, annotate_exchanges(call)))
    return calls


def _simulate_call(
    runner: OfflineSessionRunner, user: SimulatedUser, voice: CallerVoice, bot: Bot
) -> SimulatedCall:
    runner.call_session.start_call()
    simulated_turns: list[SimulatedTurn] = []
    repeat_counts: Counter[str] = Counter()
    turn = runner.turns[0]
    while utterance := user.generate_response(turn):
        text = build_tts_text(utterance, bot)
        turns = []
        if text:
            speech = voice.synthesize_normalized_speech(text, repeat_counts[text])
            turns = runner.send_utterance([speech])
        turns = turns or runner.wait_for_reprompt()
        repeat_counts[text] += 1
        # Audio after a goodbye starts a new call, whose turns are ignored.
        if not (turns := [new_turn for new_turn in turns if new_turn.call == turn.call]):
            break
        expected_slot = turn.prompt.expected_slot
        for new_turn in turns:
            is_error = _is_misunderstood(utterance, expected_slot, new_turn, bot)
            simulated_turns.append(SimulatedTurn.from_turn(user, utterance, new_turn, is_error))
        turn = turns[-1]
    return SimulatedCall.from_turns(user, simulated_turns)


def _is_misunderstood(
    utterance: UserUtterance, expected_slot: ExpectedSlot, turn: BusTurn, bot: Bot
) -> bool:
    assert turn.situation
    exchange = turn.situation.exchange
    reference_text = DTMF_COMMANDS[utterance.dtmf_key] if utterance.dtmf_key else utterance.text
    parser = bot.agent.domain.nlu_parser
    reference = extract_semantics(reference_text, expected_slot, parser)
    recognized = extract_semantics(exchange.text, expected_slot, parser)
    return exchange.status is Status.SUCCESS and recognized != reference


def _format_transcript(call: SimulatedCall) -> Iterator[str]:
    for simulated_turn in call.simulated_turns:
        assert simulated_turn.turn.situation
        exchange = simulated_turn.turn.situation.exchange
        utterance = simulated_turn.user_utterance
        yield f"  said:  {DTMF_COMMANDS.get(utterance.dtmf_key or '') or utterance.text}"
        yield f"  heard: {exchange.text} ({exchange.confidence:.2f})"
        yield f"  bot:   {simulated_turn.turn.reply}"
