"""Check that calls recorded in real time replay exactly, and that recordings survive SIGKILL.

    python -m benchmarks.study_recordings record DIR   # then: voicebot replay DIR
    python -m benchmarks.study_recordings kill DIR

The session uses its real worker threads and receives a frame with noise and echo every 10 ms of
wall-clock time. The caller plays the example calls, starting each turn at a random time, often as a
barge-in. Several processes run in parallel, so task latencies vary.
"""

import argparse
import math
import multiprocessing
import os
import signal
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random

import numpy as np

from voicebot.audio.files import find_calls, read_audio
from voicebot.audio.samples import (
    FRAME_MS,
    SAMPLE_RATE_HZ,
    SAMPLES_PER_FRAME,
    Framer,
    Samples,
    make_silence,
)
from voicebot.common.paths import ASSETS_DIRECTORY
from voicebot.common.settings import Settings, load_settings
from voicebot.evaluation.replay.runner import find_jobs, run_job
from voicebot.recording import format
from voicebot.recording.reader import find_recordings
from voicebot.recording.recorder import Recorder
from voicebot.runtime.bot import Bot
from voicebot.runtime.model_cache import ModelCache
from voicebot.session import events
from voicebot.session.call_session import SessionOptions
from voicebot.session.models import SharedModels
from voicebot.session.task_executor import ThreadTaskExecutor
from voicebot.session.turn_detector import TurnState
from voicebot.transports.offline_runner import OfflineSessionRunner
from voicebot.tts.synthesizer import Synthesizer

SCRIPTS = find_calls(sorted((ASSETS_DIRECTORY / "calls").iterdir()))
NOISE_FLOOR_RMS, ECHO_GAIN, ECHO_DELAY_FRAMES = 0.001, 0.1, 6
MAX_KILL_DELAY_S = 8


class RecordingWorker(OfflineSessionRunner):
    """A session that is fed in real time and records consecutive calls."""

    def __init__(self, bot: Bot, models: SharedModels, directory: Path, seed: int) -> None:
        self.turn_count = 0
        self.frame_callback: Callable[[], None] = lambda: None
        self._rng, self._noise_rng = Random(seed), np.random.default_rng(seed)
        self._echo_frames = deque([make_silence(FRAME_MS)] * ECHO_DELAY_FRAMES)
        self.recorder = Recorder(bot, directory, print)
        options = SessionOptions(tracer=self.recorder.enqueue_trace)
        super().__init__(
            bot.settings,
            models,
            bot.make_clock(),
            self._count_turn,
            options,
            keeps_turns=False,
            executor=ThreadTaskExecutor(),
        )
        self.session = self.call_session
        self._start_time = time.monotonic()

    def run_call(self) -> None:
        """Play one example call. It is caller-initiated after a goodbye, or else uses `NewCall`."""
        if not self.session.call.has_ended:
            self.session.handle_control(events.NewCall())
        for file in self._rng.choice(SCRIPTS):
            self._feed_audio(make_silence(self._rng.randrange(200, 2500)))
            self._feed_audio(read_audio(file))
            self._feed_audio(make_silence(300))
            while self.session.turn_detector.state is not TurnState.IDLE:
                self._feed_audio(make_silence(FRAME_MS))
            if self.session.call.has_ended:
                return
            if self._rng.random() < 0.1:
                self.session.handle_control(events.DtmfInput("1"))

    def _count_turn(self, event: events.Event) -> None:
        self.turn_count += isinstance(event, events.TurnCommitted)

    def _feed_audio(self, samples: Samples) -> None:
        for frame in Framer().split_frames(samples):
            deadline = self._start_time + self.session.frame_count * FRAME_MS / 1000
            time.sleep(max(0, deadline - time.monotonic()))
            self.feed_audio([frame])
            self.frame_callback()

    def simulate_input_frame(self, caller_frame: Samples, reference_frame: Samples) -> Samples:
        self._echo_frames.append(reference_frame)
        noise = self._noise_rng.normal(0, NOISE_FLOOR_RMS, SAMPLES_PER_FRAME).astype(np.float32)
        return caller_frame + noise + ECHO_GAIN * self._echo_frames.popleft()


def run_recording_worker(settings: Settings, directory: Path, call_count: int, seed: int) -> None:
    with closing(ModelCache()) as model_cache:
        worker = RecordingWorker(*model_cache.get_bot(settings), directory, seed)
        while len(worker.recorder.directories) < call_count:
            worker.run_call()
        worker.session.finish_call()
        worker.recorder.close()


def record_calls(settings: Settings, directory: Path, call_count: int, job_count: int) -> None:
    with ProcessPoolExecutor(job_count, multiprocessing.get_context("spawn")) as pool:
        record = partial(
            run_recording_worker, settings, directory, math.ceil(call_count / job_count)
        )
        list(pool.map(record, range(job_count)))
    recordings = find_recordings([directory])
    turns = [turn for call in recordings for turn, _ in call.exchanges]
    delays = [
        (event["sample"] - event["asked"]) * 1000 / SAMPLE_RATE_HZ
        for call in recordings
        for event in call.events
        if event.get("lane") == "hearing" and not event["dropped"]
    ]
    initiators = [call.header["start"]["by"] for call in recordings]
    duration_s = sum(call.events[-1]["sample"] for call in recordings) / SAMPLE_RATE_HZ
    print(
        f"{len(recordings)} calls, {duration_s:.0f} s;",
        f"{initiators.count('caller')} begun by the caller;",
        f"{len(turns)} turns, {sum(turn['user']['barge_in'] for turn in turns)} barge-ins;",
        f"ASR tasks took {min(delays):.0f} to {max(delays):.0f} ms.",
    )


def run_kill_trial(
    bot: Bot, models: SharedModels, directory: Path, seed: int
) -> tuple[int, int, int]:
    """Kill a recording process at a random time. Return its frame, turn and print counts."""
    counts = multiprocessing.RawArray("i", 3)
    if (child_pid := os.fork()) == 0:  # The models are loaded already.
        try:
            models = SharedModels(
                models.agent,
                models.recognition_model,
                models.feature_extractor,
                Synthesizer(bot.settings.synthesis),
            )
            worker = RecordingWorker(bot, models, directory, seed)

            def update_counts() -> None:
                counts[0], counts[1] = worker.session.frame_count, worker.turn_count
                if counts[2] < worker.turn_count:
                    worker.recorder.flush_queue()  # as `talk` does before it prints
                    counts[2] = worker.turn_count

            worker.frame_callback = update_counts
            worker.run_call()
            time.sleep(MAX_KILL_DELAY_S)
        finally:
            os._exit(1)
    while not counts[2]:
        time.sleep(0.01)
    time.sleep(Random(seed).uniform(0, MAX_KILL_DELAY_S))
    os.kill(child_pid, signal.SIGKILL)
    os.waitpid(child_pid, 0)
    return counts[0], counts[1], counts[2]


def run_kill_worker(
    settings: Settings, directory: Path, seeds: range
) -> list[tuple[float, int, int, bool]]:
    """Return, for each kill, the audio (s), committed and printed turns lost, and replay match."""
    with closing(ModelCache()) as model_cache:
        bot, models = model_cache.get_bot(settings)
        progress = [run_kill_trial(bot, models, directory / str(seed), seed) for seed in seeds]
        results = []
        for seed, (frame_count, committed, printed) in zip(seeds, progress, strict=True):
            job = find_jobs([directory / str(seed)], lambda recorded: settings, None)[0]
            call = find_recordings([job.path])[0]
            stored_sample_count = len(call.read_audio(format.AEC_OUTPUT_FILE))
            lost_s = (frame_count * SAMPLES_PER_FRAME - stored_sample_count) / SAMPLE_RATE_HZ
            lost = [max(0, count - len(call.turns)) for count in (committed, printed)]
            results.append((lost_s, lost[0], lost[1], not run_job(job, model_cache).differences))
    return results


def measure_kill_recovery(
    settings: Settings, directory: Path, kill_count: int, job_count: int
) -> None:
    with ProcessPoolExecutor(job_count, multiprocessing.get_context("spawn")) as pool:
        seed_ranges = [range(first, kill_count, job_count) for first in range(job_count)]
        results = pool.map(partial(run_kill_worker, settings, directory), seed_ranges)
        trials = [trial for batch in results for trial in batch]
    lost_s, committed, printed, is_reproduced = zip(*trials, strict=True)
    print(
        f"{len(trials)} kills: {sum(is_reproduced)} replay to the same turns;",
        f"at most {max(lost_s):.2f} s of audio lost;",
        f"turns lost: {sum(committed)} committed, {sum(printed)} printed.",
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["record", "kill"])
    parser.add_argument("directory", type=Path, help="a new directory for the recordings")
    parser.add_argument("--calls", type=int, default=50)
    parser.add_argument("--jobs", type=int, default=4, help="parallel processes")
    arguments = parser.parse_args()
    arguments.directory.mkdir(parents=True)
    settings = load_settings(overrides={"data_dir": arguments.directory / "data"})
    run_benchmark = record_calls if arguments.mode == "record" else measure_kill_recovery
    run_benchmark(settings, arguments.directory, arguments.calls, arguments.jobs)


if __name__ == "__main__":
    main()
