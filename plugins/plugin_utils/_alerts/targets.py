"""The entries of gate_notify. A URL is a secret, so it goes nowhere but to the sender's standard input."""

from __future__ import annotations

import hashlib
import json
import re
import subprocess
import sys
from dataclasses import dataclass, field

from . import sender
from .message import Notice

SECONDS = 30
# A comma within a URL separates its recipients.
_BETWEEN = re.compile(r"[\s,]+(?=[A-Za-z0-9]+://)")
_PARTS = re.compile(r"(?s)(?:([A-Za-z0-9]{1,16})://)?(?:[^@?]*@(?:[^/@?]*@)*)?([^?]*)(?:.*[?&](to=[^&]*))?")


@dataclass
class Recipient:
    url: str = field(repr=False)
    # For the operator, and for the bookmarks.
    label: str
    key: str

    def send(self, notice: Notice | None) -> str:
        """Returns why the notice was not sent. Without one, it only checks the URL."""
        command, order = [sys.executable, sender.__file__], json.dumps([self.url, notice])
        try:
            result = subprocess.run(command, input=order, capture_output=True, text=True, timeout=SECONDS, check=False)
        except subprocess.TimeoutExpired:
            return f"the service has not answered within {SECONDS} s"
        except OSError as error:
            return f"Python did not start: {error.strerror}"
        return "Apprise has failed" if result.returncode else result.stdout.strip()


def urls_in(value: object) -> list[str]:
    # A survey and `-e` give an empty list as text.
    entries = value if isinstance(value, list) else [] if value == "[]" else [value]
    return [url for entry in entries for url in _BETWEEN.split(str(entry or "").strip(", \n"))]


def recipients(urls: list[str]) -> list[Recipient]:
    """A key knows nothing of a URL's login and options, so no guess at a password can be tried against it."""
    found, places = dict[str, Recipient](), list[str]()
    for position, url in enumerate(urls, 1):
        if url and url not in found:
            scheme, address, to = next(_PARTS.finditer(url)).groups("")
            places.append(f"{scheme} {address} {to}")
            # An address may hold a token. The count tells apart two entries that differ only in what is left out.
            salt = f"npufleet {places.count(places[-1])}".encode()
            key = hashlib.pbkdf2_hmac("sha256", places[-1].encode(errors="replace"), salt, 100_000, 8).hex()
            found[url] = Recipient(url, f"entry {position} ({scheme or 'no scheme'})", key)
    return list(found.values())
