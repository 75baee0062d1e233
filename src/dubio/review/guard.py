"""Who may speak to the server. The page shows patient data."""

import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 2**17

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; media-src data:; base-uri 'self'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


@dataclass(frozen=True)
class Access:
    """What a request must show.

    Attributes
    ----------
    token
        In the query, or as the first part of the path. It is in no cookie, which every other port would be sent.
    names
        The host names, beside localhost, under which the server is known. It is only that of loopback if none.
    """

    token: str
    names: Collection[str] = ()

    def refusal(self, scope: Scope) -> tuple[int, str] | None:
        """The status and the reason, unless a request may pass."""
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not self._is_ours(host):
            return 403, "This server does not answer to that host name. Use the address that dubio review printed."
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return 403, "Requests from other pages are refused."
        shown = QueryParams(scope["query_string"]).get("token") or scope["path"].lstrip("/").partition("/")[0]
        if not secrets.compare_digest(shown.encode(errors="replace"), self.token.encode()):
            return 403, "The token is missing or out of date. Open the whole address that dubio review printed last."
        if "transfer-encoding" in headers:
            return 411, "A request must state its length."
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return 413, f"A request may hold at most {MAX_REQUEST_BYTES:,} bytes."
        return None

    def _is_ours(self, host: str) -> bool:
        # The port is not checked, since a tunnel may change it. Another site can lend us its name, but not a number.
        with suppress(ValueError):
            name = urlsplit(f"//{host}").hostname or ""
            return name == "localhost" or name in self.names or ip_address(name).is_loopback or bool(self.names)
        return False


@dataclass(frozen=True)
class Guard:
    """Middleware that refuses what `Access` refuses, and tells browsers to keep and to run nothing."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Answer one request."""

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self.access.refusal(scope)
        app = self.app if refusal is None else JSONResponse({"detail": refusal[1]}, refusal[0])
        await app(scope, receive, send_guarded)
