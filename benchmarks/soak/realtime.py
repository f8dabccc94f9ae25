"""The real-time soak test: `voicebot talk` with the TUI, the recorder and audio streams."""

import subprocess
import time
from contextlib import closing
from pathlib import Path

from benchmarks.soak.call_generator import YES, CallGenerator, CallScript, count_trips
from benchmarks.soak.monitoring import CheckResults, Metrics, ProcessMonitor, measure_drift
from tests.support.room import TALK_COMMAND, AudioLoopback, wait_for_greeting
from tests.support.scenes import NOW
from tests.support.terminal import PseudoTerminal
from voicebot.audio.samples import Samples, scale_to_rms
from voicebot.common.private_files import Json
from voicebot.recording.reader import scan_recordings

_NOISE_RMS = 0.003  # 24 dB below the speech. The loopback would count louder noise as speech.
_BARGE_IN_PROBABILITY, _COUGH_PROBABILITY = 0.3, 0.15
_TURN_COMMIT_DELAY_S = 0.9  # An earlier clip would continue the same turn.


class _ScriptedCaller:
    """A caller that follows a script and answers yes to confirmation prompts."""

    def __init__(self, generator: CallGenerator, loopback: AudioLoopback, recordings: Path) -> None:
        self._call_generator = generator
        self._loopback = loopback
        self._recordings_directory = recordings
        self.latencies_ms: list[tuple[str, int]] = []
        self.unanswered_lines: list[str] = []
        self.outcomes: list[str] = []
        self.barge_in_count = self.cough_count = 0

    def run_call(self, script: CallScript, clips: dict[str, Samples]) -> None:
        loopback, rng = self._loopback, self._call_generator.rng
        loopback.background_noise = scale_to_rms(
            rng.choice(self._call_generator.ambient_clips), _NOISE_RMS
        )
        previous_turn_count = len(self._read_turns())
        for line in script.request_lines:
            self._play_line(line, clips[line])
            if self._read_turns()[-1]["action"].startswith("confirm"):
                self._play_line(YES, clips[YES])
        self.outcomes.append(script.classify_outcome(self._read_turns()[previous_turn_count:]))
        for line in script.closing_lines:
            self._play_line(line, clips[line])
        loopback.wait_for_silence()

    def _play_line(self, line: str, clip: Samples) -> None:
        loopback, rng = self._loopback, self._call_generator.rng
        if (draw := rng.random()) < _BARGE_IN_PROBABILITY:
            self.barge_in_count += loopback.is_bot_speaking(0.3)
        else:
            if draw > 1 - _COUGH_PROBABILITY:
                self.cough_count += 1
                loopback.play_clip(rng.choice(self._call_generator.cough_clips))
                loopback.wait_for_bot_audio(len(loopback.frame_levels), timeout_s=2)
            loopback.wait_for_silence()
        previous_turn_count = len(self._read_turns())
        latency_ms = loopback.measure_barge_in_latency_ms(clip)
        time.sleep(_TURN_COMMIT_DELAY_S)
        # The audio may be the previous prompt resuming, so also require a committed turn.
        if latency_ms is None or not self._wait_for_turn(previous_turn_count):
            self.unanswered_lines.append(line)
        else:
            self.latencies_ms.append((line, latency_ms))

    def _wait_for_turn(self, previous_turn_count: int) -> bool:
        deadline = time.monotonic() + 3
        while (
            not (is_committed := len(self._read_turns()) > previous_turn_count)
            and time.monotonic() < deadline
        ):
            time.sleep(0.2)
        return is_committed

    def _read_turns(self) -> list[Json]:
        return [turn for call in scan_recordings(self._recordings_directory) for turn in call.turns]


def run_live_soak(
    generator: CallGenerator, directory: Path, minutes: float
) -> tuple[Metrics, CheckResults]:
    # Synthesize more calls than fit in the duration, before the timing starts.
    scripts = [generator.generate_script() for _ in range(round(minutes * 4))]
    script_clips = [
        {
            line: generator.synthesize_line(line, script.voice)
            for line in [*script.request_lines, *script.closing_lines, YES]
        }
        for script in scripts
    ]
    with closing(PseudoTerminal()) as terminal, AudioLoopback() as loopback:
        options = ["--record", "--now", NOW.isoformat(), "--data-dir", str(directory)]
        bot = loopback.start_process([*TALK_COMMAND, *options], terminal.slave_fd)
        wait_for_greeting(loopback)
        loopback.wait_for_silence()
        monitor, start = ProcessMonitor(bot.pid), time.monotonic()
        caller = _ScriptedCaller(generator, loopback, directory / "recordings")
        for script, clips in zip(scripts, script_clips, strict=True):
            if time.monotonic() - start > minutes * 60 or bot.poll() is not None:
                break
            caller.run_call(script, clips)
        elapsed_s, is_running = time.monotonic() - start, bot.poll() is None
        metrics, checks = measure_drift(monitor.memory_mb, caller.latencies_ms)
        terminal.send_keys("\x03")
        try:
            bot.wait(10)
        except subprocess.TimeoutExpired:
            bot.kill()
        is_clean = is_running and bot.wait() == 0 and terminal.is_restored
    return {
        "minutes": round(elapsed_s / 60, 1),
        "turns": len(caller.latencies_ms),
        "interruptions": caller.barge_in_count,
        "coughs": caller.cough_count,
        "unanswered": caller.unanswered_lines,
        "trips": count_trips(caller.outcomes),
        **metrics,
        "status": bot.returncode,
        "errors": "" if is_clean else terminal.output[-1000:].decode(errors="replace"),
        "cpu_s": monitor.cpu_s,
    }, {"no crash": is_clean, "no hang": not caller.unanswered_lines, **checks}
