import errno
import os

import pytest

from voicebot.common.atomic import (
    back_up_file,
    check_writable,
    replace_atomically,
    write_atomically,
)
from voicebot.common.errors import InputError


def test_replace_atomically_keeps_only_old_file_after_failure(tmp_path):
    path = tmp_path / "new" / "file.txt"
    write_atomically(path, "café")
    with pytest.raises(KeyboardInterrupt), replace_atomically(path) as temporary_path:
        temporary_path.write_text("half")
        raise KeyboardInterrupt
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text("utf-8") == "café"


def test_replace_atomically_reports_target_path_in_error(tmp_path):
    with (
        pytest.raises(OSError, match=r"full.*file\.txt"),
        replace_atomically(tmp_path / "file.txt"),
    ):
        raise OSError(errno.ENOSPC, "full")


def test_write_atomically_writes_to_pipe_without_replacing(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_atomically(pipe, "hello")
        assert (reader.read(), pipe.is_fifo()) == ("hello", True)


def test_check_writable_rejects_unwritable_path(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        check_writable(tmp_path / "file" / "model")
    check_writable(tmp_path / "model")
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


def test_back_up_file_keeps_every_earlier_version(tmp_path):
    path = tmp_path / "policy.safetensors"
    for content in ("first", "second", "third"):
        back_up_file(path)
        path.write_text(content)
    contents = {file.name: file.read_text() for file in tmp_path.iterdir()}
    assert contents == {
        "policy.1.safetensors": "first",
        "policy.2.safetensors": "second",
        "policy.safetensors": "third",
    }
