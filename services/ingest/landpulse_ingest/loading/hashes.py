"""Ids as 64-bit numbers. Stored maps depend on these, so they must never change."""

import hashlib

import numpy as np
import polars as pl
import polars_hash as plh
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from landpulse_ingest.records.batch import ANONYMOUS

__all__ = ["digests", "hashed_users", "place_keys"]

_ODD = np.uint64(0xD6E8FEB86659FD93)
_DIGESTS = [plh.col("key").nchash.xxh3_64(seed=seed).alias(str(seed)) for seed in (0, 1)]


def place_keys(ids: pl.Series) -> pl.Series:
    return ids.to_frame("key").select(_DIGESTS[0]).to_series().alias("key")


def digests(rows: pl.DataFrame) -> pl.Series:
    """A hash of each row's text, bytes and whole numbers, in which a null is 0."""
    found = np.zeros(len(rows), np.uint64)
    for column in rows:
        if column.count():
            hashed = place_keys(column) if column.dtype in (pl.String, pl.Binary) else column
            found ^= hashed.fill_null(0).to_numpy().astype(np.uint64)
        found += _ODD
        found *= _ODD
        found ^= found >> np.uint64(32)
    return pl.Series(found)


def hashed_users(users: pl.Series, secret: str) -> pl.Series:
    """A keyed hash: each id is digested to one AES block, enciphered, and cut to 64 bits.

    Without the key nobody can test a guess, as with an HMAC, which is ten times slower here.
    The numbers that stand in for a table with no users stay as they are.
    """
    anonymous = len(users) and str(users[0]).startswith(ANONYMOUS)
    if anonymous and users.str.starts_with(ANONYMOUS).all(ignore_nulls=False):
        return users.str.slice(1).cast(pl.UInt32, strict=False).fill_null(0).cast(pl.UInt64)
    ids = users.fill_null("") if users.has_nulls() else users
    blocks = np.column_stack([part.to_numpy() for part in ids.to_frame("key").select(_DIGESTS)])
    cipher = Cipher(algorithms.AES(hashlib.sha256(secret.encode()).digest()), modes.ECB())
    hashes = np.frombuffer(cipher.encryptor().update(blocks.astype("<u8").tobytes()), "<u8")[::2]
    return pl.Series(hashes).set(users.is_null(), None) if users.has_nulls() else pl.Series(hashes)
