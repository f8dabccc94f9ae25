"""The boundary between service days, shared by time resolution and trip planning."""

from datetime import date, datetime, timedelta

# The offset from midnight at which a service day starts. Earlier times belong to the night before.
SERVICE_DAY_START = timedelta(hours=3)


def get_service_date(moment: datetime) -> date:
    """Return the date of the service day that contains the local time `moment`."""
    return (moment - SERVICE_DAY_START).date()
