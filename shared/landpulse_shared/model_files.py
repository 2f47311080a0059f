"""Models as data: JSON beside plain arrays in one zip file, and never a pickle."""

import io
import json
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from landpulse_shared.errors import InputError, TooLarge

__all__ = ["pack_model", "unpack_model"]

FORMAT = 2  # its parts are those of format 1, and more
MAX_MODEL_BYTES = 2 << 30


def pack_model(kind: str, facts: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """The same model always gives the same bytes, so their digest can be its version."""
    header = json.dumps({"format": FORMAT, "kind": kind, "facts": facts}, sort_keys=True)
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr(zipfile.ZipInfo("model.json"), header, zipfile.ZIP_DEFLATED)
        for name, array in sorted(arrays.items()):
            data = io.BytesIO()
            np.save(data, array, allow_pickle=False)
            # Doubles hardly shrink.
            method = zipfile.ZIP_STORED if array.dtype == np.float64 else zipfile.ZIP_DEFLATED
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), data.getvalue(), method, 1)
    return out.getvalue()


def unpack_model(kind: str, data: bytes) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The facts and arrays of a model of this `kind`."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            if size <= MAX_MODEL_BYTES:
                header = json.loads(archive.read("model.json"))
                found = header["kind"], header["format"]
                arrays = {
                    name.removesuffix(".npy"): np.load(archive.open(name), allow_pickle=False)
                    for name in archive.namelist()
                    if name.endswith(".npy")
                }
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError, EOFError):
        raise InputError("this is not a Landpulse model file, or it is damaged") from None
    if size > MAX_MODEL_BYTES:
        raise TooLarge(f"a model may unpack to at most {MAX_MODEL_BYTES >> 30} GB")
    if found not in ((kind, 1), (kind, FORMAT)):
        raise InputError(
            f"expected a {kind} model of format 1 or {FORMAT}, not {found[0]} of format {found[1]}"
        )
    return header["facts"], arrays
