"""Translation of exceptions into error messages that give the cause and the next step."""

import errno

from typer import Abort, TyperException
from typer.core import TyperGroup

from voicebot.common.errors import InputError, VoicebotError

_NO_SPACE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_PERMISSION_ERRNOS = (errno.EACCES, errno.EPERM, errno.EROFS)
_INVALID_PATH_ERRNOS = (errno.ENOENT, errno.EEXIST, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG)


def translate_exception(error: Exception) -> VoicebotError:
    from concurrent.futures import BrokenExecutor  # also the base of joblib's worker errors

    match error:
        case VoicebotError():
            return error
        case TyperException():
            return _translate_usage_error(error)
        case Abort():
            return VoicebotError("Cancelled.")
        case OSError():
            return _translate_os_error(error)
        case BrokenExecutor():
            return VoicebotError(
                "A worker process died, perhaps for lack of memory. Run it again with fewer --jobs."
            )
        case MemoryError():
            return VoicebotError("Out of memory. Close other programs, or pass a smaller input.")
        case ImportError():
            return VoicebotError(
                f"Cannot import a library: {_summarize_error(error)}.\n"
                "Install voicebot again. In a checkout, delete .venv and run scripts/run."
            )
    return VoicebotError(
        f"Internal error, {type(error).__name__}: {_summarize_error(error)}.\n"
        "Please report it, with the command's output under VOICEBOT_TRACEBACK=1."
    )


def _translate_usage_error(error: TyperException) -> InputError:
    cause = " ".join(error.format_message().split())
    context = getattr(error, "ctx", None)
    if context is None:
        return InputError(cause)
    remedy = f"See `{context.command_path} --help`."
    if isinstance(context.command, TyperGroup):
        remedy = f"Its commands are {', '.join(context.command.commands)}. {remedy}"
        if cause.startswith(("Usage:", "Missing command")):
            cause = f"`{context.command_path}` needs a command."
    elif context.info_name == "talk" and cause.startswith("Got unexpected extra"):
        remedy = "A command comes before its options, as in `voicebot chat --json`."
    return InputError(f"{cause}\n{remedy}")


def _translate_os_error(error: OSError) -> VoicebotError:
    prefix = f"{error.filename}: " if error.filename else ""
    cause = f"{prefix}{error.strerror or _summarize_error(error)}."
    if error.errno in _NO_SPACE_ERRNOS:
        return VoicebotError(f"{cause}\nFree some space, or write to another disk (--data-dir).")
    if error.errno in _PERMISSION_ERRNOS:
        return VoicebotError(f"{cause}\nGrant access, or pass another --data-dir.")
    if error.errno in _INVALID_PATH_ERRNOS:
        return InputError(f"{cause}\nCheck the path and its parent directories.")
    return VoicebotError(cause)


def _summarize_error(error: Exception) -> str:
    return " ".join(str(error).split())[:200].rstrip(".")
