"""The type of a function that returns the current time, which each turn receives as a value."""

from collections.abc import Callable
from datetime import datetime

Clock = Callable[[], datetime]
