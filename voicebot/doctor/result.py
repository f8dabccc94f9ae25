"""The result type of a diagnostic check."""

from dataclasses import dataclass
from enum import StrEnum

REINSTALL_REMEDY = "Reinstall voicebot. In a checkout, delete .venv and run scripts/run."


class CheckStatus(StrEnum):
    OK = "ok"
    WARNING = "warning"  # calls work, with degraded quality
    BROKEN = "broken"


@dataclass(frozen=True)
class CheckResult:
    status: CheckStatus
    detail: str
    remedy: str = ""

    def to_json(self) -> dict[str, object]:
        return {"status": self.status, "detail": self.detail, "mend": self.remedy}


def make_ok_result(detail: str) -> CheckResult:
    return CheckResult(CheckStatus.OK, detail)


def make_warning_result(detail: str, remedy: str = "") -> CheckResult:
    return CheckResult(CheckStatus.WARNING, detail, remedy)


def make_failure_result(detail: str, remedy: str = "") -> CheckResult:
    return CheckResult(CheckStatus.BROKEN, detail, remedy)
