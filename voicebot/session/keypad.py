"""Collection of DTMF digits into a number, such as a stop code."""

from voicebot.audio.samples import FRAME_MS
from voicebot.dialog.turn import DTMF_COMMANDS

END_KEY = "#"
NUMBER_KEYS = frozenset("0123456789" + END_KEY)
INTER_DIGIT_TIMEOUT_MS = 2000
MAX_DIGITS = 12
_HELP_KEY = "0"


class DigitCollector:
    """A number ends with END_KEY, after INTER_DIGIT_TIMEOUT_MS, or at MAX_DIGITS."""

    def __init__(self) -> None:
        self._digits = ""
        self._remaining_frames = 0

    @property
    def is_collecting(self) -> bool:
        return bool(self._digits)

    def is_number_key(self, key: str, expects_keyed_number: bool) -> bool:
        """Return whether `key` is part of a number, as opposed to a command or an unused key.

        The keys for yes and no start a number only if `expects_keyed_number` is set.
        """
        if key not in NUMBER_KEYS or self.is_collecting:
            return key in NUMBER_KEYS
        return key not in (END_KEY, _HELP_KEY) and (
            expects_keyed_number or key not in DTMF_COMMANDS
        )

    def add_key(self, key: str) -> None:
        self._digits += key.replace(END_KEY, "")
        is_complete = key == END_KEY or len(self._digits) >= MAX_DIGITS
        self._remaining_frames = 0 if is_complete else INTER_DIGIT_TIMEOUT_MS // FRAME_MS

    def advance_frame(self) -> None:
        self._remaining_frames -= 1

    def pop_number(self) -> str | None:
        """Return the number and clear it if it is complete, and otherwise None."""
        if self._remaining_frames > 0 or not self._digits:
            return None
        digits, self._digits = self._digits, ""
        return digits

    def clear_digits(self) -> None:
        self._digits = ""
