"""Exceptions that the user can act on. The command line prints them without a traceback."""


class VoicebotError(Exception):
    """The base class. The message names the cause and the next step, in one or two lines."""

    exit_status = 1


class InputError(VoicebotError):
    """A user-supplied file, option or setting is invalid."""

    exit_status = 2
