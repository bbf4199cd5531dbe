"""Where the page is served. The same answers get the same address again, so that a tab goes on."""

import errno
import hashlib
import json
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from contextures.runtime.advice import in_lines, retry
from contextures.runtime.checks import check_count
from contextures.runtime.errors import InputError, argument
from contextures.store.vector_cache import cache_folder

LOOPBACK = "127.0.0.1"
_LAST_PORT = 65_535
_TOKEN_BYTES = 18
_OWNER_ONLY = 0o600


@dataclass(frozen=True)
class Address:
    """Every path starts with the secret `token`, so that the page's links need not carry it."""

    port: int
    token: str

    def __str__(self) -> str:
        return f"http://{LOOPBACK}:{self.port}/{self.token}/"

    def proof(self, challenge: str) -> str:
        """Show a tab that this server knows the token. Another program may have taken the port."""
        return hashlib.sha256(f"{challenge} {self.token}".encode()).hexdigest()


def listen(answers: Path, port: int) -> tuple[socket.socket, Address]:
    """Open a port. For 0 that is the last one of these answers if it is free, and else any."""
    check_count(argument("port"), port, 0, _LAST_PORT)
    # It holds the secret, so it does not lie beside the answers, which get shared.
    name = hashlib.sha256(bytes(answers.resolve())).hexdigest()
    record = cache_folder() / "pages" / f"{name}.json"
    with suppress(OSError, ValueError, TypeError):
        last = Address(**json.loads(record.read_text(encoding="ascii")))
        if port in (0, last.port):
            return socket.create_server((LOOPBACK, last.port)), last
    listener = _listening_on(port)
    address = Address(listener.getsockname()[1], secrets.token_urlsafe(_TOKEN_BYTES))
    with suppress(OSError):  # then the next sitting only has another address
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch(_OWNER_ONLY)
        record.write_text(json.dumps(vars(address)), encoding="ascii")
    return listener, address


def _listening_on(port: int) -> socket.socket:
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else "cannot be opened"
        remedy = retry("To take any free one", port=None)
        raise InputError(in_lines(f"Port {port} {why}.", remedy)) from error
