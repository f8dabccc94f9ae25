"""A date and time as the caller expressed it, before resolution against the clock."""

from dataclasses import dataclass, replace
from typing import Literal, Self

from voicebot.dialog.nlu.holiday_calendar import Holiday

Meridiem = Literal["am", "pm"]
TimeKind = Literal["now", "at", "by", "before", "first", "last"]
DayPeriod = Literal["morning", "afternoon", "evening", "night"]


@dataclass(frozen=True)
class TimeMention:
    now: bool = False
    hour: int | None = None  # 1 to 12
    minute: int | None = None
    meridiem: Meridiem | None = None
    arrive_by: bool = False
    day: str | None = None  # "today", "tomorrow", "day after tomorrow", or a lower-case weekday
    in_minutes: int | None = None
    first_or_last: Literal["first", "last"] | None = None  # service of the day
    period: DayPeriod | None = None  # "tonight" has one; "p.m." has only a meridiem
    day_of_month: int | None = None
    month: int | None = None
    year: int | None = None
    week: Literal["coming", "next"] | None = None  # "next Friday" is "coming", never today
    days_later: int = 0  # offset from `day`: "a week from tomorrow"
    unclear: bool = False  # it denotes no single future time: "3/9", "25:00", "yesterday"
    depart_by: bool = False  # the time is the latest departure: "leave before nine"
    ambiguous: bool = False  # the words have two interpretations, so the time needs confirmation
    holiday: Holiday | None = None

    @property
    def kind(self) -> TimeKind | None:
        """Return the type of time constraint, or None for a partial time such as "tomorrow"."""
        if self.first_or_last:
            return self.first_or_last
        if self.hour is not None or self.in_minutes is not None:
            return "by" if self.arrive_by else "before" if self.depart_by else "at"
        return "now" if self.now else None

    @property
    def has_date(self) -> bool:
        return bool(self.day or self.day_of_month or self.holiday)

    @property
    def is_another_day(self) -> bool:
        return self.has_date and (self.day != "today" or self.days_later != 0)

    def copy_date_from(self, other: "TimeMention") -> Self:
        return replace(
            self,
            day=other.day,
            day_of_month=other.day_of_month,
            month=other.month,
            year=other.year,
            week=other.week,
            days_later=other.days_later,
            holiday=other.holiday,
        )

    def to_json(self) -> dict[str, object]:
        return {
            "now": self.now,
            "hour": self.hour,
            "minute": self.minute,
            "half": self.meridiem,
            "arrive_by": self.arrive_by,
            "day": self.day,
            "in_minutes": self.in_minutes,
            "edge": self.first_or_last,
            "period": self.period,
            "day_of_month": self.day_of_month,
            "month": self.month,
            "year": self.year,
            "week": self.week,
            "days_later": self.days_later,
            "unclear": self.unclear,
            "depart_by": self.depart_by,
            "ambiguous": self.ambiguous,
            "holiday": self.holiday.name if self.holiday else None,
        }
