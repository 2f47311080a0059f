"""Calls a map's HTTP routes, and turns their refusals back into Landpulse's errors."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urlsplit

from landpulse_shared import errors

if TYPE_CHECKING:
    import httpx

    from landpulse.wiring.system import System

__all__ = ["Client"]

_PATIENCE = 300  # seconds of being told to wait
_PAGE = 5000
_ERRORS = {
    400: errors.InputError,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    422: errors.InputError,
    429: errors.Busy,
    503: errors.Unavailable,
}


class Client:
    """Nothing is imported or opened until the first request."""

    def __init__(self, url: str, options: Callable[[], dict[str, Any]]) -> None:
        self._url, self._options, self.closed = url.rstrip("/"), options, False

    @classmethod
    def remote(cls, url: str, token: str | None) -> Self:
        return cls(url, lambda: {"headers": {"Authorization": f"Bearer {token}"} if token else {}})

    @classmethod
    def local(cls, system: "System") -> Self:
        def options() -> dict[str, Any]:
            from landpulse.wiring.in_process import InProcess

            return {"transport": InProcess(system)}

        return cls("http://localhost", options)

    @cached_property
    def _http(self) -> "httpx.Client":
        import httpx

        return httpx.Client(timeout=httpx.Timeout(600, connect=5), **self._options())

    def open(self) -> None:
        """Get ready now for the first request."""
        _ = self._http

    def check_open(self) -> None:
        if self.closed:
            raise errors.Conflict("this map has been closed; build or connect again")

    def close(self) -> None:
        self.closed = True
        if "_http" in vars(self):
            self._http.close()

    def request(self, method: str, path: str, **options: Any) -> "httpx.Response":
        """A successful reply. A 429 is waited out; any other refusal raises with its reason."""
        import tenacity

        self.check_open()
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(errors.Busy),
            stop=tenacity.stop_after_delay(_PATIENCE),
            wait=tenacity.wait_fixed(1),
            reraise=True,
        )
        return retrying(self._send, method, path, options)

    def _send(self, method: str, path: str, options: dict[str, Any]) -> "httpx.Response":
        import httpx

        try:
            reply = self._http.request(method, self._url + path, **options)
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise errors.Unavailable(
                f"no Landpulse answers at {self._url} ({error}); "
                "start one with `landpulse up`, or give its --url"
            ) from None
        if not reply.is_success:
            raise _ERRORS.get(reply.status_code, errors.LandpulseError)(_reason(reply))
        return reply

    def get(self, path: str, **query: Any) -> Any:
        """A JSON reply. What is None is left out of the query."""
        given = {name: value for name, value in query.items() if value is not None}
        return self.request("GET", path, params=given).json()

    def features(self, path: str, **query: Any) -> list[dict[str, Any]]:
        """Every page of a list."""
        pages = [self.get(path, **{"limit": _PAGE} | query)]
        # Only the query is followed: behind a proxy, the link may name another host.
        while following := urlsplit(pages[-1]["next"] or "").query:
            pages.append(self.request("GET", f"{path}?{following}").json())
        # Ranks may shift between pages, and bring a feature twice.
        found = (feature for page in pages for feature in page["features"])
        return list({(f["id"], f["properties"].get("function")): f for f in found}.values())


def _reason(reply: "httpx.Response") -> str:
    try:
        return str(reply.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{reply.url} answered {reply.status_code} {reply.reason_phrase}"
