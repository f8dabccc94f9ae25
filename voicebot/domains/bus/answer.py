"""The kinds of question that the bot answers, and an answer's structured value."""

from dataclasses import dataclass
from enum import StrEnum


class AnswerKind(StrEnum):
    """The values are the `kind` of an answer and the `requests` of a parse, in JSON."""

    DEPARTURES = "departures"
    DURATION = "duration"
    DEPARTURE_TIME = "departure_time"
    ARRIVAL_TIME = "arrival_time"
    TRANSFERS = "transfers"
    DISTANCE = "distance"
    DIRECTION = "direction"
    PLATFORM = "platform"
    FREQUENCY = "frequency"
    FARE = "fare"
    ACCESSIBILITY = "accessibility"
    BICYCLE = "bicycle"
    DELAY = "delay"
    ROUTE = "route"
    SERVICE_DAY = "service_day"
    AGENCY = "agency"
    ALERTS = "alerts"


@dataclass(frozen=True)
class Answer:
    kind: AnswerKind
    value: object  # JSON-serializable; None where the data does not say

    def to_json(self) -> dict[str, object]:
        return {"kind": self.kind.value, "value": self.value}
