"""A page ends with a receipt for each file that was written with it, and for itself.

So a folder shows which of its files are ours and unchanged, even after it was copied.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

_RECEIPT = re.compile(rb"<!-- (\S+) ([0-9a-f]{64}) -->")


def write_with_receipts(path: Path, page: str, names: Iterable[str]) -> None:
    """Write the page, after those of the files of these `names` beside it that there are to be."""
    files = [path.with_name(name) for name in names if path.with_name(name).exists()]
    receipts = [_receipt(file.name, file.read_bytes()) for file in files]
    signed = b"".join([page.encode(), b"\n", *receipts])
    path.write_bytes(signed + _receipt(path.name, signed))


class Receipts:
    """Those of the page at `path`. A page that is missing has none."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.page = path.read_bytes() if path.is_file() else b""
        found = _RECEIPT.findall(self.page)
        self.digests = {name.decode(): digest.decode() for name, digest in found}

    def vouch_for(self, name: str) -> bool:
        """Say whether the page, or the file of this name beside it, is as it was written."""
        if name == self.path.name:
            signed = self.page.rpartition(f"<!-- {name} ".encode())[0]
            return self.page == signed + _receipt(name, signed)
        file = self.path.with_name(name)
        return file.is_file() and self.digests.get(name) == _digest(file.read_bytes())


def _receipt(name: str, content: bytes) -> bytes:
    return f"<!-- {name} {_digest(content)} -->\n".encode()


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
