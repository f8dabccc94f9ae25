"""Inference of a turn's travel time from its frame and the earlier times in the call."""

from dataclasses import replace
from datetime import date, datetime, tzinfo

from voicebot.common.service_day import get_service_date
from voicebot.dialog.acts import Move
from voicebot.dialog.frame import Intent
from voicebot.dialog.nlu.time_mention import TimeMention
from voicebot.dialog.nlu.time_resolution import (
    add_elapsed_minutes,
    get_period_meridiem,
    is_resolvable,
    resolve_time,
)
from voicebot.domains.bus.frame import SemanticFrame
from voicebot.domains.bus.state import BusState, TravelTime

_PERIODS_BY_FIRST_OR_LAST = {
    None: (),
    "first": (None, "morning"),
    "last": (None, "evening", "night"),
}
_HOURS_BY_PERIOD = {
    None: range(1, 13), "morning": range(5, 12), "afternoon": (12, *range(1, 7)),
    "evening": range(5, 12), "night": range(7, 13),
}  # fmt: skip
_MAX_SAME_MERIDIEM_GAP_HOURS = 3  # after "seven p.m.", a bare "nine" is in the evening too


def infer_time_mention(
    frame: SemanticFrame, dialog: BusState, now: datetime, zone: tzinfo
) -> TimeMention | None:
    """Return the time that `frame` requests in context. It may be partial or unclear."""
    if frame.time is None:
        minutes = frame.shift_minutes
        return _build_shifted_mention(minutes, dialog, now, zone) if minutes else None
    current = dialog.slots.time.value
    if frame.time == TimeMention(day="today") and current and current.time.date() == now.date():
        return None
    if not is_resolvable(frame.time, now):
        return TimeMention(unclear=True)
    if frame.is_onward_trip:
        mention = frame.time
        arrival_time = dialog.offer.itinerary.arrive if dialog.offer else None
    else:
        mention = _merge_with_previous_time(frame.time, frame, dialog)
        arrival_time = dialog.slots.previous_arrival_time
    if not arrival_time or (frame.time.has_date and frame.time.meridiem):
        return mention
    return replace(
        _resolve_after_arrival(arrival_time, mention, now),
        depart_by=mention.depart_by,
        ambiguous=mention.ambiguous,
    )


def build_travel_time(mention: TimeMention, now: datetime, zone: tzinfo) -> TravelTime | None:
    """Return `mention` resolved at `now`, or None for a partial time such as "tomorrow"."""
    return (
        TravelTime(resolve_time(mention, now, zone), mention.kind, mention)
        if mention.kind
        else None
    )


def build_earliest_mention(partial_time: TimeMention | None) -> TimeMention:
    """Return "now", or the first bus of the day if `partial_time` names another day."""
    if partial_time is None or not partial_time.is_another_day:
        return TimeMention(now=True)
    return TimeMention(first_or_last="first").copy_date_from(partial_time)


def complete_partial_time(mention: TimeMention, now: datetime) -> TimeMention:
    """Return a day or a part of a day as the time at which it starts. A question needs no hour."""
    if mention.kind or mention.unclear:
        return mention
    if not mention.is_another_day and not (mention.period or mention.meridiem):
        return TimeMention(now=True)
    return _build_exact_mention(resolve_time(mention, now), arrive_by=False)


def _build_shifted_mention(
    minutes: int, dialog: BusState, now: datetime, zone: tzinfo
) -> TimeMention:
    """Return the current travel time shifted by `minutes`, as for "an hour later"."""
    current = dialog.slots.time.value
    arrive_by = current is not None and current.kind == "by"
    start = current.time if current else now
    if dialog.offer and not arrive_by:
        start = dialog.offer.itinerary.depart
    return _build_exact_mention(max(now, add_elapsed_minutes(start, minutes, zone)), arrive_by)


def _build_date_mention(day: date) -> TimeMention:
    return TimeMention(day_of_month=day.day, month=day.month, year=day.year)


def _build_exact_mention(moment: datetime, arrive_by: bool) -> TimeMention:
    return replace(
        _build_date_mention(moment),
        hour=moment.hour % 12 or 12,
        minute=moment.minute,
        meridiem="am" if moment.hour < 12 else "pm",
        arrive_by=arrive_by,
    )


def _resolve_after_arrival(
    arrival_time: datetime, mention: TimeMention, now: datetime
) -> TimeMention:
    """Return `mention` resolved relative to `arrival_time`: "at nine" is the next nine."""
    if mention.now or mention.in_minutes is not None or arrival_time <= now:
        return mention
    if mention.has_date and resolve_time(mention, now).date() != arrival_time.date():
        return mention
    if mention.hour is None:
        day = max(now.date(), get_service_date(arrival_time))
        return mention if day == now.date() else mention.copy_date_from(_build_date_mention(day))
    return _build_exact_mention(
        resolve_time(mention.copy_date_from(TimeMention()), arrival_time), mention.arrive_by
    )


def _merge_with_previous_time(
    new: TimeMention, frame: SemanticFrame, dialog: BusState
) -> TimeMention:
    """Return `new`, completed with the fields of the previous time that still apply."""
    current = dialog.slots.time.value
    old = dialog.slots.partial_time or (current.mention if current else None)
    if Intent.NO in frame.intents and new.kind and dialog.prompt.topic == (Move.CONFIRM, "time"):
        return new  # The denial applies to the date as well as to the hour.
    if old is None or new.in_minutes is not None or (frame.resets_day and new.now):
        return new
    if new.now:
        return new if old.kind else build_earliest_mention(old)
    has_day = new.has_date or frame.resets_day
    if not has_day and (old.is_another_day or not (old.kind and new.kind)):
        new = new.copy_date_from(old)
    is_replaced = new.kind and old.kind
    if not (new.meridiem or new.period):
        new = _inherit_meridiem(new, old)
    if new.kind is None:
        # After "the last bus", "tomorrow night" keeps that constraint; "tomorrow morning" does not.
        new = replace(
            new,
            first_or_last=old.first_or_last
            if new.period in _PERIODS_BY_FIRST_OR_LAST[old.first_or_last]
            else None,
        )
        # An hour outside the new period ("two", then "tonight") is kept only in a correction.
        if (
            new.period == old.period
            or frame.is_correction
            or old.hour in _HOURS_BY_PERIOD[new.period]
        ):
            new = replace(new, hour=old.hour, minute=old.minute, depart_by=old.depart_by)
    new = replace(new, meridiem=get_period_meridiem(new.period, new.hour) or new.meridiem)
    if is_replaced and not frame.is_correction:
        return new
    return replace(new, arrive_by=new.arrive_by or (old.arrive_by and not frame.is_departure_time))


def _inherit_meridiem(new: TimeMention, old: TimeMention) -> TimeMention:
    is_near = (
        new.hour and old.hour and abs(new.hour % 12 - old.hour % 12) <= _MAX_SAME_MERIDIEM_GAP_HOURS
    )
    if is_near or new.kind is None or old.kind is None:
        return replace(new, meridiem=old.meridiem, period=old.period)
    return new
