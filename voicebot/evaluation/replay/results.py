"""The test result of a replayed call. The exit status and the JUnit file both derive from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from voicebot.evaluation.replay.runner import ReplayOutcome


class ResultStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class CallResult:
    path: Path
    status: ResultStatus
    reasons: Sequence[str]  # why it failed or was skipped
    duration_s: float


def evaluate_outcome(outcome: ReplayOutcome, has_overrides: bool, is_strict: bool) -> CallResult:
    """Return the passed, failed or skipped result of `outcome`.

    With `has_overrides`, a difference from the recording skips the call instead of failing it. With
    `is_strict`, every call that would be skipped fails.
    """
    differences = [difference for difference in outcome.differences or () if difference.fails]
    reasons = [*map(str, differences), *outcome.skip_reasons]
    has_failure = any(
        difference.source == "expectations" or not has_overrides for difference in differences
    )
    if not reasons:
        status = ResultStatus.PASSED
    elif is_strict or has_failure:
        status = ResultStatus.FAILED
    else:
        status = ResultStatus.SKIPPED
    return CallResult(outcome.job.path, status, reasons, outcome.elapsed_s)
