"""Parsing of calendar.txt, calendar_dates.txt and the dates of feed_info.txt."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from voicebot.common.errors import InputError
from voicebot.transit.arrays import IntArray
from voicebot.transit.gtfs import fields
from voicebot.transit.gtfs.fields import FeedWarnings, parse_cell
from voicebot.transit.gtfs.informational import parse_optional_cell, read_informational_file
from voicebot.transit.gtfs.source import FeedSource
from voicebot.transit.service_range import find_service_range
from voicebot.transit.timetable import Calendar

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_UNUSED_SERVICE_WARNING = "calendar rows with a service_id that no trip has"
_parse_flag = fields.make_enum_parser(0, 1)
_parse_exception_type = fields.make_enum_parser(1, 2)


def read_calendar(
    source: FeedSource, service_ids: Sequence[str], warnings: FeedWarnings
) -> Calendar:
    """Return the calendar of `service_ids`. A service that neither file lists is never active."""
    index_by_id = {service: index for index, service in enumerate(service_ids)}
    weekdays = np.zeros((len(index_by_id), 7), bool)
    starts, ends = np.zeros((2, len(index_by_id)), np.int64)
    rows = source.read_rows("calendar.txt", ["service_id", *_WEEKDAYS, "start_date", "end_date"])
    for service, row in fields.index_rows_by_id(rows, "service_id", warnings).items():
        start = parse_cell(row, "start_date", fields.parse_date_ordinal)
        end = parse_cell(row, "end_date", fields.parse_date_ordinal)
        if end < start:
            warnings.add_warning("calendars that end before they start", service)
        elif (index := index_by_id.get(service)) is None:
            warnings.add_warning(_UNUSED_SERVICE_WARNING, service)
        else:
            weekdays[index] = [parse_cell(row, weekday, _parse_flag) for weekday in _WEEKDAYS]
            starts[index], ends[index] = start, end

    exceptions: dict[tuple[int, int], bool] = {}
    for row in source.read_rows("calendar_dates.txt", ["service_id", "date", "exception_type"]):
        day = parse_cell(row, "date", fields.parse_date_ordinal)
        is_added = parse_cell(row, "exception_type", _parse_exception_type) == 1
        if (index := index_by_id.get(row["service_id"])) is None:
            warnings.add_warning(_UNUSED_SERVICE_WARNING, row["service_id"])
        elif exceptions.setdefault((index, day), is_added) != is_added:
            warnings.add_warning("dates both added and removed", row["date"])
            exceptions[index, day] = False  # removal wins, so no uncertain trip is offered
    services, days = np.array(list(exceptions), np.int64).reshape(-1, 2).T
    adds = np.array(list(exceptions.values()), bool)
    has_weekdays = weekdays.any(axis=1)
    ordinals = np.concatenate([starts[has_weekdays], ends[has_weekdays], days[adds]])
    if not len(ordinals):
        raise InputError("No service_id of trips.txt runs on any day. Check the calendar files.")
    is_ever_active = has_weekdays | np.isin(np.arange(len(service_ids)), services[adds])
    for index in np.flatnonzero(~is_ever_active).tolist():
        warnings.add_warning("services that run on no day", service_ids[index])
    date_range = date.fromordinal(ordinals.min()), date.fromordinal(ordinals.max())
    return Calendar(weekdays, starts, ends, services, days, adds, date_range)


def apply_feed_dates(
    source: FeedSource, calendar: Calendar, run_services: IntArray, warnings: FeedWarnings
) -> Calendar:
    """Return `calendar` without service after feed_end_date, and with its regular date range.

    Service before feed_start_date is kept, since agencies publish the current schedule together
    with the next one. That date only bounds `date_range`.
    """
    first_day, last_day = find_service_range(calendar, run_services)
    start, end = _read_feed_dates(source, warnings)
    if max(start, first_day) > min(end, last_day):
        warnings.add_warning(
            "dates in feed_info.txt that exclude all regular service, which are ignored",
            f"{start} to {end}",
        )
        return replace(calendar, date_range=(first_day, last_day))
    end_ordinal = end.toordinal()
    is_retained = calendar.exception_day <= end_ordinal
    return Calendar(
        weekdays=calendar.weekdays & (calendar.starts <= end_ordinal)[:, None],
        starts=np.minimum(calendar.starts, end_ordinal),
        ends=np.minimum(calendar.ends, end_ordinal),
        exception_service=calendar.exception_service[is_retained],
        exception_day=calendar.exception_day[is_retained],
        exception_adds=calendar.exception_adds[is_retained],
        date_range=(max(start, first_day), min(end, last_day)),
    )


def _read_feed_dates(source: FeedSource, warnings: FeedWarnings) -> tuple[date, date]:
    """Return the period that feed_info.txt covers. A merged feed may have several rows."""
    # feed_publisher_name identifies the header if the dates are absent.
    columns = ["feed_start_date", "feed_end_date", "feed_publisher_name"]
    rows = read_informational_file(source, "feed_info.txt", (), columns, warnings) or ()

    def read_dates(column: str, default: date) -> list[date]:
        cells = (
            parse_optional_cell(row, column, fields.parse_date_ordinal, warnings) for row in rows
        )
        return [date.fromordinal(cell) for cell in cells if cell] or [default]

    return min(read_dates("feed_start_date", date.min)), max(read_dates("feed_end_date", date.max))
