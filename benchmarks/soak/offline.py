"""The soak tests that run `voicebot replay`."""

import json
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.soak.call_generator import YES, CallGenerator, count_trips
from benchmarks.soak.monitoring import (
    TOLERANCE,
    CheckResults,
    Metrics,
    ProcessMonitor,
    compute_segment_medians,
    measure_drift,
)
from tests.support.scenes import NOW
from voicebot.audio.samples import SAMPLE_RATE_HZ, make_silence
from voicebot.common.private_files import Json

_OUTPUT_TIMEOUT_S = 120  # A process that prints nothing for this long is killed.
_COUGH_PROBABILITY = 0.1


@dataclass(frozen=True)
class ReplayResult:
    turns: list[Json]
    timestamps: list[float]  # at which each was printed
    monitor: ProcessMonitor
    exit_code: int
    stderr: str

    @property
    def is_successful(self) -> bool:
        return self.exit_code == 0 and not self.stderr

    @property
    def spoken_turns(self) -> list[Json]:
        return [
            turn for turn in self.turns if turn["user"] and turn["user"]["status"] != "no_input"
        ]


def run_replay_command(paths: Sequence[Path], directory: Path) -> ReplayResult:
    options = ["--json", "--jobs", "1", "--now", NOW.isoformat(), "--data-dir", str(directory)]
    command = [sys.executable, "-m", "voicebot", "replay", *map(str, paths), *options]
    stderr_path, turns, times = directory / "stderr", [], []
    with (
        stderr_path.open("w") as file,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=file) as bot,
    ):
        assert bot.stdout
        monitor = ProcessMonitor(bot.pid)
        while True:
            (watchdog := threading.Timer(_OUTPUT_TIMEOUT_S, bot.kill)).start()
            line = bot.stdout.readline()
            watchdog.cancel()
            if not line:
                break
            turns.append(json.loads(line))
            times.append(time.monotonic())
    return ReplayResult(turns, times, monitor, bot.returncode, stderr_path.read_text()[-1000:])


def replay_calls(
    generator: CallGenerator, directory: Path, count: int
) -> tuple[Metrics, CheckResults]:
    """Replay `count` generated calls in one process, and return the metrics and checks.

    Audio files cannot react, so each call says yes after its request, in case the bot asks for a
    confirmation.
    """
    scripts = [generator.generate_script() for _ in range(count)]
    paths, file_count = [directory / f"call-{index}" for index in range(count)], 0
    for script, path in zip(scripts, paths, strict=True):
        path.mkdir()
        background = generator.sample_background_noise()
        for index, line in enumerate([*script.request_lines, YES, *script.closing_lines]):
            clip = generator.synthesize_line(line, script.voice)
            if generator.rng.random() < _COUGH_PROBABILITY:
                clip = np.concatenate(
                    [generator.rng.choice(generator.cough_clips), make_silence(500), clip]
                )
            soundfile.write(
                path / f"{index}.wav", generator.mix_with_noise(clip, background), SAMPLE_RATE_HZ
            )
            file_count += 1
    result = run_replay_command(paths, directory)
    calls: list[list[Json]] = []
    for turn in result.turns:
        if turn["turn"] == 0:
            calls.append([])
        calls[-1].append(turn)
    # Every file contains speech, and one that yields no utterance is replayed as a no-input turn.
    unanswered_count = len(result.turns) - len(calls) - len(result.spoken_turns)
    latencies_ms = [(turn["user"]["text"], turn["latency_ms"]) for turn in result.spoken_turns]
    metrics, checks = measure_drift(result.monitor.memory_mb, latencies_ms)
    return {
        "calls": len(calls),
        "files": file_count,
        "turns": len(result.spoken_turns),
        "unanswered": unanswered_count,
        "trips": count_trips(
            [script.classify_outcome(call) for script, call in zip(scripts, calls, strict=False)]
        ),
        **metrics,
        # Processing that overlaps the endpointing delay does not show in the latency.
        "real_ms_a_turn_by_third": compute_segment_medians(
            [1000 * (end - start) for start, end in pairwise(result.timestamps)], 3
        ),
        "status": result.exit_code,
        "errors": result.stderr,
        "cpu_s": result.monitor.cpu_s,
    }, {
        "no crash": result.is_successful and len(calls) == count,
        "no hang": not unanswered_count,
        **checks,
    }


def replay_wavs(
    generator: CallGenerator, directory: Path, minutes: float
) -> tuple[Metrics, CheckResults]:
    lengths = {"short": 1, "long": minutes}
    metrics: Metrics = {}
    checks: CheckResults = {}
    for name, length in lengths.items():
        line_count = _write_wav(generator, directory / f"{name}.wav", length)
        result = run_replay_command([directory / f"{name}.wav"], directory)
        metrics[name] = {
            "minutes": length,
            "lines": line_count,
            "turns": len(result.spoken_turns),
            "peak_mb": round(max(result.monitor.memory_mb)),
            "memory_mb_by_tenth": compute_segment_medians(result.monitor.memory_mb, 10),
            "errors": result.stderr,
            "cpu_s": result.monitor.cpu_s,
        }
        checks[f"no crash ({name})"] = result.is_successful
        checks[f"recognized throughout ({name})"] = len(result.spoken_turns) >= line_count * (
            1 - TOLERANCE
        )
    growth = metrics["long"]["peak_mb"] / metrics["short"]["peak_mb"] - 1
    return metrics | {"growth": round(growth, 3)}, checks | {
        "no memory growth": growth <= TOLERANCE
    }


def _write_wav(generator: CallGenerator, path: Path, minutes: float) -> int:
    """Write `minutes` of consecutive calls, mostly barge-ins, and return the line count."""
    background, line_count = generator.sample_background_noise(), 0
    with soundfile.SoundFile(path, "w", SAMPLE_RATE_HZ, 1) as file:
        while True:
            script = generator.generate_script()
            for line in [*script.request_lines, *script.closing_lines]:
                if file.frames >= minutes * 60 * SAMPLE_RATE_HZ:
                    return line_count
                clip = generator.synthesize_line(line, script.voice)
                file.write(generator.mix_with_noise(clip, background, after_ms=2500))
                line_count += 1
