"""Talks to a running Landpulse over HTTP."""

import functools
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from landpulse_shared.errors import LandpulseError, Unavailable

if TYPE_CHECKING:
    import httpx

__all__ = ["DEFAULT_URL", "Client", "client_options"]

DEFAULT_URL = "http://127.0.0.1:8000"
_PATIENCE = 300  # seconds of being told to wait


class Client:
    def __init__(self, url: str | None, token: str | None) -> None:
        import httpx

        self.chosen = url is not None  # by the user, rather than the default
        self.url = (url or DEFAULT_URL).rstrip("/")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self._http = httpx.Client(headers=headers, timeout=httpx.Timeout(600, connect=5))

    def request(self, method: str, path: str, **options: Any) -> "httpx.Response":
        """A successful reply. A 429 is waited out; any other refusal raises with its reason."""
        import httpx

        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                reply = self._http.request(method, self.url + path, **options)
            except (httpx.TransportError, httpx.InvalidURL) as error:
                raise Unavailable(
                    f"no Landpulse answers at {self.url} ({error}); "
                    "start one with `landpulse up`, or give its --url"
                ) from None
            if reply.is_success:
                return reply
            if reply.status_code != 429 or time.monotonic() > deadline:
                raise LandpulseError(_reason(reply))
            time.sleep(1)


def _reason(reply: "httpx.Response") -> str:
    try:
        return str(reply.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{reply.url} answered {reply.status_code} {reply.reason_phrase}"


def client_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --url and --token to a command, which receives a `Client` as `client`."""

    @click.option(
        "--url", envvar="LANDPULSE_URL", help=f"The running Landpulse.  [default: {DEFAULT_URL}]"
    )
    @click.option("--token", envvar="LANDPULSE_TOKEN", help="Its token; or set LANDPULSE_TOKEN.")
    @functools.wraps(command)
    def with_client(url: str | None, token: str | None, **given: Any) -> Any:
        return command(client=Client(url, token), **given)

    return with_client
