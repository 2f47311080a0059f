"""Sends dead letters again, once their cause has been put right."""

import base64
import re
import time
from collections.abc import Sequence
from itertools import groupby
from typing import Literal

import msgspec

from landpulse_ingest.formats.json_bodies import parse_records
from landpulse_ingest.loading.events import Origin
from landpulse_ingest.loading.intake import Intake
from landpulse_shared.bus import Bus
from landpulse_shared.messages import Topic, decode
from landpulse_shared.sources import OWN
from landpulse_shared.store import Store
from landpulse_shared.store.dead_letters import Letter

__all__ = ["Resent", "resend"]

_AT_ONCE = 5000


class Resent(msgspec.Struct):
    accepted: int = 0
    rejected: int = 0  # again; these stay dead letters
    skipped: int = 0  # nothing of them could be kept to send


def resend(letters: Sequence[Letter], store: Store, bus: Bus, intake: Intake) -> Resent:
    """A letter is removed only once its record is durable. Any other stays as it is."""
    tally = Resent()
    for (kind, source, *_), group in groupby(sorted(letters, key=_origin), _origin):
        same = list(group)
        batch = re.fullmatch(r"[a-z-]+\[(\d+)\]@\d+", source)
        whole = [letter for letter in same if letter.record and not letter.record.startswith("{")]
        whole = whole if batch and kind in set(Topic) else []
        records = [letter for letter in same if (letter.record or "").startswith('{"')]
        records = records if kind in ("places", "checkins") else []
        tally.skipped += len(same) - len(whole) - len(records)
        tally.rejected += len(records)
        records = [letter for letter in records if not letter.final]
        for letter in whole:
            body = base64.b64decode(letter.record or "")
            decode(body)
            bus.publish([(Topic(kind), int(batch[1]) if batch else 0, body)])
            store.letters.remove([letter.id])
            tally.accepted += 1
        for start in range(0, len(records), _AT_ONCE):
            part = records[start : start + _AT_ONCE]
            accepted = _accept("places" if kind == "places" else "checkins", part, intake)
            store.letters.remove(accepted)
            tally.accepted += len(accepted)
            tally.rejected -= len(accepted)
    return tally


def _origin(letter: Letter) -> tuple[str, str, str, int]:
    return letter.kind, letter.source, letter.owner or OWN, letter.load or 0


def _accept(
    kind: Literal["places", "checkins"], letters: list[Letter], intake: Intake
) -> list[str]:
    """Gives the ids of those that the map took."""
    records = [msgspec.json.decode(one.record or "") | {"user_id": one.visitor} for one in letters]
    batch = parse_records(kind, msgspec.json.encode(records))
    _, name, source, load = _origin(letters[0])
    origin = Origin(name, time.time_ns() // 1000, source, hashed=True, load=load)
    left_out = set(intake.accept(batch, origin).left_out)
    lines = (line for row, line in enumerate(batch.rows["line"]) if row not in left_out)
    return [letters[line - 1].id for line in lines]
