"""The listening socket, and the thread that serves it."""

import os
import secrets
import socket
from collections.abc import Callable
from contextlib import ExitStack
from ipaddress import ip_address
from pathlib import Path
from threading import Thread
from typing import Self

import uvicorn
from filelock import BaseFileLock, FileLock, Timeout

from dubio.base.errors import InputError
from dubio.results import Output
from dubio.review.app import make_app
from dubio.review.desk import Desk
from dubio.review.export import export
from dubio.review.guard import Access
from dubio.review.materials import Showing, check_reviewable
from dubio.review.review import Review

_LOCK = ".review.lock"
_UNENCRYPTED = (
    "Other machines can reach this page, and its traffic is not encrypted. Unless you trust the network, "
    "leave --host out and use an SSH tunnel."
)


class Server:
    """A review page that is being served. Use it in a `with` block, or `close` it.

    Attributes
    ----------
    url
        Its address, with the token. Whoever has it can see the samples and answer.
    cautions
        What to tell the person who started it.
    """

    def __init__(self, folder: Path, showing: Showing, host: str, port: int, *, blind: bool) -> None:
        with ExitStack() as held:
            check_reviewable(folder)
            held.callback(_locked(folder).release)
            review = Review.read(folder, showing)
            listener = held.enter_context(_listen(host, port))
            address, port = listener.getsockname()[:2]
            private = ip_address(address).is_loopback
            name = address if private else socket.gethostname() if ip_address(address).is_unspecified else host
            access = Access(
                secrets.token_urlsafe(24), () if private else {name.casefold(), socket.getfqdn().casefold()}
            )
            self.url = f"http://{f'[{name}]' if ':' in name else name}:{port}/?token={access.token}"
            self.cautions = [*review.cautions, *[_UNENCRYPTED] * (not private)]
            app = make_app(Desk(review), access, _exporter(folder), blind=blind)
            config = uvicorn.Config(
                app,
                log_config=None,
                access_log=False,
                lifespan="off",
                ws="none",
                proxy_headers=False,
                server_header=False,
            )
            self._server = uvicorn.Server(config)
            self._thread = Thread(target=self._server.run, args=[[listener]], daemon=True)
            self._thread.start()
            self._held = held.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait(self) -> None:
        """Serve until interrupted."""
        # On Windows, Ctrl+C does not interrupt a join that has no limit.
        while self._thread.is_alive():
            self._thread.join(0.5)

    def close(self) -> None:
        """Stop. Every answer is on the disk already."""
        self._server.should_exit = True
        self._thread.join()
        self._held.close()


def _exporter(folder: Path) -> Callable[[bool], Output]:
    # Read afresh, as the command line would: the folder may have been overwritten since the server started.
    return lambda overwrite: export(Review.read(folder, Showing()), overwrite=overwrite)


def _locked(folder: Path) -> BaseFileLock:
    lock = FileLock(folder / _LOCK, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder} is open in another dubio review. Share that one's address, or stop it.") from None
    except OSError as error:
        raise InputError(f"Answers cannot be saved in {folder}: {error.strerror}.") from error
    return lock


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = os.strerror(code) if (code := getattr(error, "errno", None) or 0) > 0 else error
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port.") from error
    # Accepted connections inherit this. Without it, each reply waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
