"""Where a feed has got to, kept in a file that is always whole."""

import os
import tempfile
from pathlib import Path
from typing import TypeVar

import msgspec

from landpulse_shared.errors import InputError

__all__ = ["load", "save"]

State = TypeVar("State", bound=msgspec.Struct)


def load(path: Path, shape: type[State]) -> State:
    """The saved state, or a new one."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=shape)
    except FileNotFoundError:
        return shape()
    except msgspec.DecodeError:
        raise InputError(f"{path} is not this feed's checkpoint; delete it to start over") from None


def save(path: Path, state: msgspec.Struct) -> None:
    """Only the user can read the file, because a saved URL may hold a key."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as file:
        file.write(msgspec.json.encode(state))
        file.flush()
        os.fsync(file.fileno())
    Path(file.name).replace(path)
