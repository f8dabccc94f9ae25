"""An 80 by 24 pseudo-terminal, for running the TUI in a subprocess."""

import contextlib
import os
import termios
import threading
import time


class PseudoTerminal:
    def __init__(self) -> None:
        self._master_fd, self.slave_fd = os.openpty()
        termios.tcsetwinsize(self.slave_fd, (24, 80))
        self._initial_attributes = termios.tcgetattr(self.slave_fd)
        self.output = bytearray()
        threading.Thread(target=self._read_output, daemon=True).start()

    def send_keys(self, keys: str) -> None:
        os.write(self._master_fd, keys.encode())

    def wait_for_text(self, text: str, timeout_s: float = 60) -> None:
        deadline = time.monotonic() + timeout_s
        while text.encode() not in self.output:
            if time.monotonic() > deadline:
                raise TimeoutError(f"{text!r} not found in the output: {self.output[-2000:]!r}")
            time.sleep(0.02)

    @property
    def is_restored(self) -> bool:
        """Whether the attributes, screen buffer, cursor and mouse reporting were restored."""
        time.sleep(0.1)  # The reader thread may not have received the last bytes yet.
        mode_sequences = [("?1049h", "?1049l"), ("?25l", "?25h"), ("?1003h", "?1003l")]
        find_last = self.output.decode(errors="replace").rfind
        is_reset = all(
            find_last(set_code) <= find_last(reset_code) for set_code, reset_code in mode_sequences
        )
        return is_reset and termios.tcgetattr(self.slave_fd) == self._initial_attributes

    def close(self) -> None:
        os.close(self.slave_fd)
        os.close(self._master_fd)

    def _read_output(self) -> None:
        with contextlib.suppress(OSError):
            while data := os.read(self._master_fd, 65536):
                self.output += data
