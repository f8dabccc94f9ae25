"""Measure robustness to hesitations, echo, noise and real speech, in simulated time.

python -m benchmarks.robustness SCENARIO… [--data DIR]

DIR holds noise/ and calls/, as docs/measurements.md describes. Failures go to standard error.
"""

import argparse
import itertools
import json
import random
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.utterance_cases import (
    BARGE_IN_CASES,
    COMPLETE_PREFIX_CASES,
    HESITATION_CASES,
    UtteranceCase,
    pair_with_voices,
)
from benchmarks.voices import synthesize_clip
from tests.support.scenes import EchoPath, SimulatedSession, open_shared_models
from voicebot.asr.recognition import Status
from voicebot.audio.files import read_audio
from voicebot.audio.samples import FRAME_MS, SAMPLES_PER_FRAME, Samples, scale_to_rms, trim_silence
from voicebot.common.settings import Settings
from voicebot.common.tables import read_table
from voicebot.domains.bus.turn import BusTurn
from voicebot.session.models import SharedModels

Metrics = dict[str, float]
LONG_TRIP_REQUEST = "from Squirrel Hill to the airport now"
# The callers' RMS is about 0.06, so this gives an SNR of 10 dB.
STREET_NOISE_RMS = 0.02
FRAMES_PER_MINUTE = 60_000 // FRAME_MS


@dataclass(frozen=True)
class BenchmarkContext:
    settings: Settings
    models: SharedModels
    data_directory: Path
    use_held_out_voices: bool

    def create_session(
        self, noise: Samples | None = None, echo: EchoPath | None = None
    ) -> SimulatedSession:
        return SimulatedSession(self.settings, self.models, noise, echo)

    def load_noise_clips(self, pattern: str) -> dict[str, Samples]:
        return {
            path.stem: read_audio(path)
            for path in sorted(self.data_directory.glob(f"noise/{pattern}"))
        }


def list_recognized_texts(turns: list[BusTurn]) -> list[str]:
    texts = (turn.situation.exchange.text for turn in turns if turn.situation)
    return [text for text in texts if text]


def is_correct(case: UtteranceCase, turns: list[BusTurn]) -> bool:
    slots = turns[-1].slots.to_json() if turns else {}
    return len(turns) == 1 and all(
        (slots[name] or "") == value for name, value in case.expected_slots.items()
    )


def log_failure(*details: object) -> None:
    print("miss:", *details, file=sys.stderr)


def measure_pause_handling(
    context: BenchmarkContext, cases: list[UtteranceCase], pause_ms: int
) -> Metrics:
    interruption_count = correct_count = 0
    voiced_cases = pair_with_voices(cases, held_out=False)
    if context.use_held_out_voices:
        voiced_cases += pair_with_voices(cases, held_out=True)
    for case, voice in voiced_cases:
        session = context.create_session()
        if case.setup_text:
            session.send_text(case.setup_text)
        session.wait_until_idle()
        session.feed_silence(300)
        clip, start = synthesize_clip(case.text, voice, pause_ms), session.call_session.frame_count
        turns = session.send_barge_in(clip)
        end = start + len(clip) // SAMPLES_PER_FRAME
        is_interrupted = any(start < frame < end for frame in session.bot_audio_frames)
        interruption_count += is_interrupted
        correct_count += is_correct(case, turns)
        if is_interrupted or not is_correct(case, turns):
            log_failure(
                "cut into" if is_interrupted else "wrong",
                case.text,
                voice,
                list_recognized_texts(turns),
            )
    return {
        "answers": len(voiced_cases),
        "cut_into": interruption_count,
        "one_right_turn": correct_count,
    }


def measure_echo_handling(context: BenchmarkContext) -> Metrics:
    """Count false and correct barge-ins for each impulse response, at several delays and gains."""
    rng = random.Random(0)
    cases = itertools.cycle(pair_with_voices(BARGE_IN_CASES, context.use_held_out_voices))
    frame_count = echo_turn_count = false_pause_count = 0
    barge_in_count = detected_count = correct_count = 0
    echo_paths = [(20, 1.0), (80, 0.5), (140, 0.1), (200, 1.0)]
    responses = context.load_noise_clips("rir/*").items()
    for (name, response), (delay_ms, gain) in itertools.product(responses, echo_paths):
        session = context.create_session(echo=EchoPath(response, delay_ms, gain))
        for line in (None, LONG_TRIP_REQUEST, "help"):
            if line:
                session.send_text(line)
            start_index = len(session.turns)
            session.wait_until_idle()
            session.feed_silence(1000)
            echo_turn_count += len(session.turns) - start_index
        frame_count += session.call_session.frame_count
        false_pause_count += len(session.pause_frames)
        if session.pause_frames:
            log_failure("false pause", name, delay_ms, gain, session.pause_frames)
        for case, voice in itertools.islice(cases, 3):
            session.send_text(f"start over {LONG_TRIP_REQUEST}")
            session.feed_silence(rng.uniform(1000, 5000))
            turns = session.send_barge_in(synthesize_clip(case.text, voice))
            barge_in_count += 1
            detected_count += bool(
                turns and turns[0].situation and turns[0].situation.exchange.barge_in
            )
            correct_count += is_correct(case, turns)
            if not is_correct(case, turns):
                log_failure(name, delay_ms, gain, case.text, voice, list_recognized_texts(turns))
    return {
        "minutes_uninterrupted": round(frame_count / FRAMES_PER_MINUTE, 1),
        "turns_from_own_voice": echo_turn_count,
        "false_pauses": false_pause_count,
        "interruptions": barge_in_count,
        "caught": detected_count,
        "understood": correct_count,
    }


def measure_transient_noise(context: BenchmarkContext) -> Metrics:
    """Count the coughs, knocks and keystrokes, played 1 s into a prompt, that cause no turn."""
    clips = {
        name: clip
        for kind in ("cough", "knock", "keyb")
        for name, clip in context.load_noise_clips(f"events/{kind}*").items()
    }
    ignored_count = 0
    for name, clip in clips.items():
        session = context.create_session()
        session.feed_silence(1000)
        turns = session.send_barge_in(trim_silence(clip))
        ignored_count += not turns and session.call_session.is_idle
        if turns:
            log_failure(name, list_recognized_texts(turns))
    return {"sounds": len(clips), "prompt_finished_and_no_turn": ignored_count}


def measure_steady_noise(context: BenchmarkContext) -> Metrics:
    """Count false turns and pauses in five minutes of each noise, with prompts playing."""
    metrics: Metrics = {}
    for kind in ("street", "cafe"):
        noises = context.load_noise_clips(f"ambient/{kind}*")
        change_count = pause_count = turn_count = 0
        for name, noise in noises.items():
            session = context.create_session(scale_to_rms(noise, STREET_NOISE_RMS))
            while session.call_session.frame_count < 5 * FRAMES_PER_MINUTE / len(noises):
                session.send_text(f"start over {LONG_TRIP_REQUEST}")
                slots, start_index = session.turns[-1].slots.to_json(), len(session.turns)
                session.feed_silence(20_000)
                change_count += any(
                    turn.slots.to_json() != slots for turn in session.turns[start_index:]
                )
                turn_count += sum(
                    bool(turn.situation and turn.situation.exchange.status is not Status.NO_INPUT)
                    for turn in session.turns[start_index:]
                )
            pause_count += len(session.pause_frames)
            if session.pause_frames:
                log_failure("false pause", name, session.pause_frames)
        metrics |= {
            f"{kind}_slots_changed": change_count,
            f"{kind}_turns": turn_count,
            f"{kind}_pauses": pause_count,
        }
    return metrics


def measure_real_speech(context: BenchmarkContext) -> Metrics:
    """Count the speech segments that lie, from their first sample, in a committed utterance."""
    segments_path = context.data_directory / "calls/segments.csv"
    rows = read_table(segments_path, ["file", "start_s", "end_s", "text"])
    rows = [row for row in rows if re.sub(r"\[.*?\]|<.*?>", "", row["text"]).strip()]
    detected_count = 0
    for file, segments in itertools.groupby(rows, lambda row: row["file"]):
        session = context.create_session()
        session.wait_until_idle()
        offset = session.call_session.frame_count
        session.send_barge_in(read_audio(context.data_directory / "calls" / file))
        for row in segments:
            start, end = (
                offset + float(row[key]) * 1000 / FRAME_MS for key in ("start_s", "end_s")
            )
            is_detected = any(
                first <= start and last >= (start + end) / 2
                for first, last in session.utterance_spans.items()
            )
            detected_count += is_detected
            if not is_detected:
                nearby_spans = [
                    (first - round(start), last - round(start))
                    for first, last in session.utterance_spans.items()
                    if abs(first - start) < 400
                ]
                log_failure(file, row["start_s"], row["text"], nearby_spans)
    return {"segments": len(rows), "heard": detected_count}


SCENARIOS: dict[str, Callable[[BenchmarkContext], Metrics]] = {
    "hesitant": lambda context: measure_pause_handling(context, HESITATION_CASES, 700),
    "whole-sounding": lambda context: measure_pause_handling(context, COMPLETE_PREFIX_CASES, 400),
    "echo": measure_echo_handling,
    "events": measure_transient_noise,
    "noise": measure_steady_noise,
    "real-speech": measure_real_speech,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="+", choices=SCENARIOS)
    parser.add_argument("--data", type=Path, default=Path())
    parser.add_argument("--tuning", action="store_true", help="exclude the held-out voices")
    arguments = parser.parse_args()
    with open_shared_models() as (settings, models):
        context = BenchmarkContext(settings, models, arguments.data, not arguments.tuning)
        for name in arguments.scenarios:
            print(json.dumps({"scene": name, **SCENARIOS[name](context)}), flush=True)


if __name__ == "__main__":
    main()
