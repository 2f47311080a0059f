"""Taking things back from a map: a load, a visitor, a pattern or the labels."""

import os
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote

from landpulse.maps.view import MapView
from landpulse.notes import notes
from landpulse.options import File
from landpulse_ingest.formats.user_lists import read_user_ids
from landpulse_shared.errors import InputError

__all__ = ["Withdrawals", "describe_load"]


class Withdrawals(MapView):
    """If `wait`, each of these returns once the map shows the change."""

    def loads(self) -> list[dict[str, Any]]:
        """What has been loaded, oldest first. Each call of `ingest` or `feed` is one load."""
        return self._client.get("/v1/loads")

    def undo(self, load: int | str = "last", wait: bool = True) -> dict[str, Any]:
        """Take back a load by its `id`, as if it had never been sent, and give its entry."""
        entry = self._withdraw("loads", load, wait)
        notes.info(f"Took back load {entry['id']}: {describe_load(entry | {'undone': False})}")
        return entry

    def forget(
        self,
        users: str | int | Iterable[str | int] = (),
        file: File | None = None,
        wait: bool = True,
    ) -> None:
        """Erase the visitors with these user ids, or with those in a `file`, for good."""
        if hasattr(users, "columns"):  # it would give their names
            raise TypeError("give the column with the user ids, not a whole data frame")
        given = users if isinstance(users, Iterable) and not isinstance(users, str) else [users]
        ids = {str(user) for user in given}
        if not (ids := ids | (read_user_ids(os.fspath(file)) if file else set())):
            raise InputError("there is no user id to forget")
        before = self.status().checkins
        self._client.request("POST", "/v1/forget", json={"user_ids": sorted(ids)})
        if wait:
            erased = f"{len(ids):,} user id{'s' * (len(ids) > 1)}"
            after = self.wait().checkins
            notes.info(f"Erased {erased}. The map's check-ins went from {before:,} to {after:,}.")

    def remove_pattern(self, name: str, wait: bool = True) -> None:
        """Stop scoring a pattern that was added. A built-in one that it replaced comes back."""
        self._withdraw("patterns", name, wait)

    def remove_labels(self, wait: bool = True) -> None:
        """Remove the labels that `labels=` gave, and train without them."""
        self._withdraw("labels", None, wait)

    def _withdraw(self, what: str, which: object, wait: bool) -> Any:
        path = f"/v1/{what}" + ("" if which is None else f"/{quote(str(which), safe='')}")
        reply = self._client.request("DELETE", path).json()
        if wait:
            self.wait()
        return reply


def describe_load(load: Mapping[str, Any]) -> str:
    counts = [
        f"{n:,} {kind.replace('checkin', 'check-in')}" for kind, n in load["accepted"].items()
    ]
    counts += [f"closed {load['closed']:,}"] * bool(load["closed"])
    state = " (undone)" if load["undone"] else "" if load["finished"] else " (unfinished)"
    sources = f" as {', '.join(load['sources'])}" if load["sources"] else ""
    return f"{', '.join(load['inputs'])}{sources}: {', '.join(counts) or 'nothing'}{state}"
