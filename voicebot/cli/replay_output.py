"""The output of `voicebot replay`: turns, differences, a progress bar and a summary."""

import sys
from dataclasses import replace
from typing import Self

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from voicebot.cli.printing import print_event, print_json, print_turn
from voicebot.common.printable import replace_unprintable
from voicebot.dialog.turn import Turn
from voicebot.evaluation.replay.results import CallResult, ResultStatus
from voicebot.evaluation.replay.runner import ReplayOutcome
from voicebot.session.events import Event, TurnCommitted


class ReplayOutput:
    def __init__(self, call_count: int, as_json: bool) -> None:
        self._pass_count = self._checked_count = self._unchecked_count = 0
        self._as_json = as_json
        self._call_number = 0
        self._call_id: str | None = None  # as the turns of the current job name it
        console = Console(stderr=True, soft_wrap=True)
        self._progress = Progress(
            *Progress.get_default_columns(),
            MofNCompleteColumn(),
            console=console,
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
            disable=call_count < 2 or not console.is_terminal,
        )
        self._progress_task = self._progress.add_task("Replaying", total=call_count)

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()
        call_count = self._checked_count + self._unchecked_count
        if self._checked_count and call_count > 1 and not self._as_json:
            summary = f"{self._pass_count} of {call_count} calls came out as recorded or expected."
            if self._unchecked_count:
                summary += f" Not checked, for lack of expectations: {self._unchecked_count}."
            print(summary)

    def print_event(self, event: Event) -> None:
        if isinstance(event, TurnCommitted):
            self.print_turn(event.turn)
        else:
            print_event(event, self._as_json)

    def print_turn(self, turn: Turn) -> None:
        """Print `turn`, renumbering its call if an earlier job already used that call number."""
        if turn.call != self._call_id:
            self._call_id = turn.call
            self._call_number = max(self._call_number + 1, int(turn.call[1:]))
        print_turn(replace(turn, call=f"c{self._call_number}"), self._as_json)

    def print_outcome(self, outcome: ReplayOutcome, result: CallResult) -> None:
        self._call_id = None
        self._progress.advance(self._progress_task)
        is_failed = result.status is ResultStatus.FAILED
        if outcome.differences is None and not is_failed:
            self._unchecked_count += 1
            return
        is_passed = not (is_failed or outcome.has_failed)
        self._checked_count += 1
        self._pass_count += is_passed
        differences, notes = outcome.differences or (), [*outcome.notes, *outcome.skip_reasons]
        if self._as_json:
            print_json(
                {
                    "replayed": str(outcome.job.path),
                    "call": f"c{self._call_number}",
                    "passed": is_passed,
                    "result": result.status,
                    "differences": [difference.to_json() for difference in differences],
                    "notes": notes,
                    "sound_s": round(outcome.audio_duration_s, 2),
                }
            )
            return
        if is_passed:
            label = "passed" if outcome.job.files else "as recorded"
        else:
            sources = {difference.source for difference in differences if difference.fails}
            label = "CHANGED" if sources == {"recording"} else "FAILED"
        lines = [" ".join([f"{outcome.job.path}: {label}.", *notes])]
        for difference in differences:
            lines.append(f"  {difference}")
            if difference.diverges:
                lines.append(
                    "  ^ The first different action. Later turns answer different prompts."
                )
        print(*map(replace_unprintable, lines), "", sep="\n", flush=True)
