"""The dates of regular service, without stray days or a marginal long-lived service."""

from datetime import date

import numpy as np

from voicebot.transit.arrays import IntArray
from voicebot.transit.timetable import Calendar

_WEEK_DAYS = 7
_MIN_PERIOD_DAYS = 5  # fewer consecutive service days are a holiday or an event
_MIN_RUN_FRACTION = 0.1  # of a busy day's runs
_MARGIN_WEEKS = 5  # enough for a weekly service to have _MIN_PERIOD_DAYS


def find_service_range(calendar: Calendar, run_services: IntArray) -> tuple[date, date]:
    """Return the first and last date of regular service. `run_services` has each run's service."""
    days = _list_sample_days(calendar)
    run_counts = np.bincount(run_services, minlength=len(calendar.starts))
    daily_counts = _count_daily_runs(calendar, run_counts, days)
    if daily_counts.any():
        first = days[::-1][_find_last_regular_day(daily_counts[::-1])]
        last = days[_find_last_regular_day(daily_counts)]
    else:
        first, last = (day.toordinal() for day in calendar.date_range)
    return date.fromordinal(first), date.fromordinal(last)


def _list_sample_days(calendar: Calendar) -> IntArray:
    """Return the whole weeks around each change in `calendar`. The weeks between only repeat."""
    changes = np.concatenate([calendar.starts, calendar.ends, calendar.exception_day])
    margin = np.arange(-_MARGIN_WEEKS, _MARGIN_WEEKS + 1)
    weeks = np.unique(np.add.outer(np.unique((changes - 1) // _WEEK_DAYS), margin))
    days: IntArray = np.add.outer(weeks * _WEEK_DAYS + 1, np.arange(_WEEK_DAYS)).ravel()
    return days  # ordinal 1 is a Monday


def _count_daily_runs(calendar: Calendar, run_counts: IntArray, days: IntArray) -> IntArray:
    changes = np.zeros((len(days) + 1, _WEEK_DAYS), np.int64)
    weekday_counts = calendar.weekdays * run_counts[:, None]
    np.add.at(changes, np.searchsorted(days, calendar.starts), weekday_counts)
    np.add.at(changes, np.searchsorted(days, calendar.ends) + 1, -weekday_counts)
    counts: IntArray = changes.cumsum(axis=0)[np.arange(len(days)), (days - 1) % _WEEK_DAYS]
    services, exception_days = calendar.exception_service, calendar.exception_day
    is_regular = (
        calendar.weekdays[services, (exception_days - 1) % _WEEK_DAYS]
        & (calendar.starts[services] <= exception_days)
        & (exception_days <= calendar.ends[services])
    )
    signs = calendar.exception_adds.astype(np.int64) - is_regular
    np.add.at(counts, np.searchsorted(days, exception_days), signs * run_counts[services])
    return counts


def _find_last_regular_day(daily_counts: IntArray) -> int:
    """Return the index in `daily_counts` at which the last period of regular service ends."""
    busy_day_count = np.sort(daily_counts[daily_counts > 0])[-_MIN_PERIOD_DAYS:][0]
    days = np.flatnonzero(daily_counts >= _MIN_RUN_FRACTION * busy_day_count)
    periods = np.split(days, np.flatnonzero(np.diff(days) > _WEEK_DAYS) + 1)
    min_length = min(_MIN_PERIOD_DAYS, max(map(len, periods)) / 2)
    last = next(int(period[-1]) for period in reversed(periods) if len(period) >= min_length)
    # Include the light days that end the last week as they ended the week before, such as Sunday.
    for day in range(last + 1, min(last + _WEEK_DAYS, len(daily_counts))):
        previous_count = daily_counts[day - _WEEK_DAYS]
        if daily_counts[day] < previous_count / 2:
            break
        if previous_count:
            last = day
    return last
