"""Who may read and write: tokens, the Host of a request, and the page that it comes from."""

import hmac
import ipaddress
import re
from collections.abc import Mapping
from functools import lru_cache

from fastapi import Request

from landpulse_shared.settings import Settings
from landpulse_shared.web.problems import Forbidden, Unauthorised

__all__ = ["Guards", "writer_only"]

Headers = Mapping[bytes, bytes]

# These hold nothing of the map: the page, the manual and the probes.
_PUBLIC = re.compile(r"/(static/.*|docs(/.*)?|openapi\.json|healthz|readyz|favicon\.ico)?")


class Guards:
    def __init__(self, settings: Settings) -> None:
        self.local = _is_loopback(settings.host)
        self.origins = {origin.rstrip("/") for origin in _listed(settings.allowed_origins)}
        self._hosts = {_name_of(host.encode()) for host in _listed(settings.allowed_hosts)}
        self._write = [settings.token] if settings.token else []
        self._read = [settings.read_token, *self._write] if settings.read_token else []
        # A page that has rebound its name to this address has no token to send.
        self._any_host = "*" in self._hosts or (bool(self._read) and not self.local)

    def admit(self, method: str, path: str, headers: Headers) -> None:
        """Raise unless the request may reach a route at all."""
        host = headers.get(b"host", b"")
        if not (_cannot_be_rebound(host) or self._any_host or _name_of(host) in self._hosts):
            raise Forbidden("this host name is not known here; add it to LANDPULSE_ALLOWED_HOSTS")
        if self._is_foreign(method, headers):
            raise Forbidden(
                "pages of another origin may not use this map; add theirs to "
                "LANDPULSE_ALLOWED_ORIGINS"
            )
        if self._read and not _PUBLIC.fullmatch(path) and not _bears(headers, self._read):
            raise Unauthorised(
                "this map needs its read token: send `Authorization: Bearer TOKEN`, or give --token"
            )

    def admit_writer(self, headers: Headers) -> None:
        if _bears(headers, self._write):
            return
        if self._write and _bears(headers, self._read):
            raise Forbidden("the read token does not allow this; send LANDPULSE_TOKEN")
        if self._write:
            raise Unauthorised(
                "writing needs LANDPULSE_TOKEN: send `Authorization: Bearer TOKEN`, or give --token"
            )
        # A public name that reaches loopback has come through a proxy.
        if not self.local or not _cannot_be_rebound(headers.get(b"host", b"")):
            raise Forbidden(
                "this service can be reached from beyond loopback, so writing needs a token, "
                "and it has none; start it with LANDPULSE_TOKEN set"
            )

    def _is_foreign(self, method: str, headers: Headers) -> bool:
        origin, site = headers.get(b"origin"), headers.get(b"sec-fetch-site")
        if origin and self.origins & {"*", origin.decode("latin-1").lower()}:
            return False
        if site is None:  # not a browser, an old one, or plain HTTP beyond loopback
            return origin is not None and origin.partition(b"://")[2] != headers.get(b"host")
        # A link may be followed: the page that holds it sees nothing of what opens.
        followed = method == "GET" and headers.get(b"sec-fetch-dest") == b"document"
        return site not in (b"same-origin", b"none") and not followed


async def writer_only(request: Request) -> None:
    """The dependency of every route that changes the map, or shows raw input."""
    request.app.state.guards.admit_writer(dict(request.scope["headers"]))


def _bears(headers: Headers, tokens: list[str]) -> bool:
    if not tokens:
        return False
    scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
    matches = [hmac.compare_digest(given.strip(), token.encode()) for token in tokens]
    return scheme.lower() == b"bearer" and any(matches)


def _listed(setting: str) -> list[str]:
    return setting.lower().replace(",", " ").split()


def _name_of(host: bytes) -> str:
    return re.sub(r":\d*$", "", host.decode("latin-1").lower()).strip("[]")


@lru_cache(maxsize=256)
def _cannot_be_rebound(host: bytes) -> bool:
    """Whether public DNS has no say in where a Host leads."""
    name = _name_of(host)
    return "." not in name or name.endswith(".localhost") or _address(name) is not None


def _is_loopback(host: str) -> bool:
    address = _address(host.strip("[]"))
    return address.is_loopback if address else host == "localhost"


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
