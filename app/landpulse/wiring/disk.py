"""The files of the embedded Valkey server: what a full disk or a power cut does to them."""

import logging
import os
import re
import tempfile
from pathlib import Path

__all__ = ["lack_of_room", "last_complaint", "trim_zeros"]

log = logging.getLogger(__name__)

_ROOM = 4 << 20  # a few of the largest messages
_BLOCK = 1 << 20


def lack_of_room(folder: Path) -> str | None:
    """Why the append-only file cannot grow. Writing meets quotas too, which free space hides."""
    newest = _newest_log(folder)
    try:
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.seek(newest.stat().st_size if newest else 0)
            trial.write(os.urandom(_ROOM))  # which no file system can compress
    except OSError as error:
        return f"the disk that holds {folder.parent} is full ({error.strerror}); make room on it"
    return None


def trim_zeros(folder: Path) -> None:
    """A power cut can leave a file longer than what reached the disk, and the rest reads as zeros.

    None of that was acknowledged. A whole command ends in a line break, and the server drops a
    partial one by itself.
    """
    if not (newest := _newest_log(folder)):
        return
    with newest.open("r+b") as file:
        size = end = file.seek(0, os.SEEK_END)
        while end:
            start = file.seek(max(end - _BLOCK, 0))
            if (end := start + len(file.read(end - start).rstrip(b"\0"))) > start:
                break
        if end < size:
            log.warning("dropped %d bytes of an unfinished write from %s", size - end, newest)
            file.truncate(end)


def last_complaint(log_file: Path) -> str:
    """Why the server ended. Its own advice on damage is a repair tool, which drops data."""
    line = "".join(log_file.read_text(errors="replace").splitlines()[-1:])
    if re.search("Bad file format|check-aof|Unknown command|corrupt", line):
        return f"{log_file.parent} is damaged; restore the data directory from a backup"
    return f"its log is {log_file}"


def _newest_log(folder: Path) -> Path | None:
    """The manifest lists the file that is being appended to last."""
    manifest = folder / "appendonlydir" / "appendonly.aof.manifest"
    names = re.findall(r"file (\S+) .*type i", manifest.read_text()) if manifest.exists() else []
    return found if names and (found := manifest.with_name(names[-1])).exists() else None
