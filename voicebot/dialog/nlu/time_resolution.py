"""Resolution of a `TimeMention` to the most likely datetime."""

from datetime import UTC, datetime, time, timedelta, tzinfo

from voicebot.common.service_day import get_service_date
from voicebot.dialog.nlu.time_mention import DayPeriod, Meridiem, TimeMention
from voicebot.dialog.nlu.vocabulary import WEEKDAYS

_DAY = timedelta(days=1)
_PAST_TIME_TOLERANCE = timedelta(minutes=15)  # "five o'clock", said at five past, is not tomorrow
_SERVICE_START_HOUR = 5  # an earlier hour without a meridiem is resolved as p.m.
_NEAR_FUTURE_WINDOW = timedelta(hours=5)  # unless the a.m. time is within this window
_MIN_DEFAULT_AM_HOUR = 7  # on another day, an earlier hour without a meridiem is p.m.
_EVENING_START_HOUR = 18  # from this hour on, the first service is tomorrow's
_HOUR_RANGES_BY_PERIOD = {
    "morning": (8, 12), "afternoon": (13, 18), "evening": (18, 24), "night": (20, 24),
    "am": (8, 12), "pm": (13, 24),
}  # fmt: skip


def add_elapsed_minutes(start: datetime, minutes: int, zone: tzinfo) -> datetime:
    """Return the local time in `zone` that is `minutes` after `start`, across DST changes."""
    moment = start.replace(tzinfo=zone).astimezone(UTC) + timedelta(minutes=minutes)
    return moment.astimezone(zone).replace(tzinfo=None)


def resolve_time(mention: TimeMention, now: datetime, zone: tzinfo = UTC) -> datetime:
    """Return the local time that `mention` denotes at `now`.

    For the first or last service of a day, only the date of the result is significant.
    """
    if mention.in_minutes is not None:
        return add_elapsed_minutes(now, mention.in_minutes, zone)
    days = _count_days_ahead(mention, now)
    midnight = datetime.combine(now.date(), time(), now.tzinfo) + days * _DAY
    if mention.first_or_last and days:
        return midnight + _DAY / 2  # noon, since early hours belong to the previous service day
    if (
        mention.first_or_last == "first"
        and now.hour >= _EVENING_START_HOUR
        and not mention.has_date
    ):
        return midnight + _DAY * 1.5
    if mention.hour is None:
        return _resolve_day_period(mention, now, midnight)
    am = midnight + timedelta(hours=mention.hour % 12, minutes=mention.minute or 0)
    pm = am + _DAY / 2
    is_after_midnight = mention.meridiem == "am" and mention.period == "night"
    has_passed = am < now - _PAST_TIME_TOLERANCE and not _is_night_in_progress(now)
    if is_after_midnight and (days or has_passed):
        return am + _DAY  # "Friday night at one" is on Saturday
    if mention.meridiem:
        options = [am if mention.meridiem == "am" else pm]
    else:
        options = [pm if am.hour < _MIN_DEFAULT_AM_HOUR else am] if days else [am, pm]
    step = _get_recurrence_interval(mention)
    earliest = now if mention.arrive_by or mention.depart_by else now - _PAST_TIME_TOLERANCE
    moments = (option + cycle * step for cycle in (-1, 0, 1) for option in options)
    if mention.arrive_by and not mention.meridiem:  # "by eight", said at 08:00, is 20:00
        earliest += timedelta(minutes=1)
    upcoming = [moment for moment in moments if moment >= earliest]
    plausible = (
        moment
        for moment in upcoming
        if moment.hour >= _SERVICE_START_HOUR or moment - now < _NEAR_FUTURE_WINDOW
    )
    return next(plausible, upcoming[0] if upcoming else options[-1])


def get_period_meridiem(period: DayPeriod | None, hour: int | None) -> Meridiem | None:
    if period is None:
        return None
    is_after_midnight = period == "night" and hour is not None and hour % 12 < 5
    return "am" if period == "morning" or is_after_midnight else "pm"


def is_resolvable(mention: TimeMention, now: datetime) -> bool:
    """Return False for a past day, a nonexistent date, or a date that is not on its weekday."""
    days_ahead = _count_days_ahead(mention, now)
    base_day = now + (days_ahead - mention.days_later) * _DAY
    is_on_weekday = mention.day not in WEEKDAYS or WEEKDAYS[base_day.weekday()] == mention.day
    return (
        not mention.unclear
        and days_ahead >= 0
        and is_on_weekday
        and _is_matching_date(base_day, mention)
    )


def _is_night_in_progress(now: datetime) -> bool:
    """Return whether `now` is after midnight but within the previous date's service day."""
    return get_service_date(now) < now.date()


def _is_matching_date(day: datetime, mention: TimeMention) -> bool:
    return (
        mention.day_of_month in (day.day, None)
        and mention.month in (day.month, None)
        and mention.year in (day.year, None)
    )


def _count_days_ahead(mention: TimeMention, now: datetime) -> int:
    if mention.holiday:
        day = mention.holiday.find_next_date(now.date() - mention.days_later * _DAY)
        return (day - now.date()).days + mention.days_later if day else -1
    if mention.day_of_month:
        matches = (
            offset for offset in range(366) if _is_matching_date(now + offset * _DAY, mention)
        )
        return next(matches, 0) + mention.days_later
    days = {"tomorrow": 1, "day after tomorrow": 2}.get(mention.day or "", 0)
    if mention.day in WEEKDAYS:
        weekday_offset = WEEKDAYS.index(mention.day) - now.weekday()
        days = (
            weekday_offset + 7
            if mention.week == "next"
            else weekday_offset % 7 or 7 * bool(mention.week)
        )
    return days + mention.days_later


def _get_recurrence_interval(mention: TimeMention) -> timedelta:
    """Return the interval at which `mention` recurs, or zero for a fixed day such as "today"."""
    if mention.day in WEEKDAYS and not (mention.week or mention.days_later or mention.day_of_month):
        return 7 * _DAY
    return timedelta() if mention.has_date else _DAY


def _resolve_day_period(mention: TimeMention, now: datetime, midnight: datetime) -> datetime:
    period = mention.period or mention.meridiem
    if period is None:  # a day alone keeps the time of day
        return now + (midnight.date() - now.date())
    is_tonight = period == "night" and mention.day == "today" and midnight <= now
    if is_tonight and _is_night_in_progress(now):
        return now
    start, end = (midnight + timedelta(hours=hour) for hour in _HOUR_RANGES_BY_PERIOD[period])
    return max(now, start if now < end else start + _get_recurrence_interval(mention))
