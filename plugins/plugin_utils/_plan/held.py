"""Whether a host holds a text in a file, as far as its facts show."""

from __future__ import annotations

import posixpath
from enum import Enum

from ...module_utils._host.cdi_files import is_reported
from ...module_utils._transport.paths import FOLDER
from ...module_utils._transport.probe import digest_of
from .._fleet.host import Host

SIGNATURE = "Written by npufleet.ascend"
HEADING = f"# {SIGNATURE}. The next converge replaces any change."


class Held(Enum):
    SAME = "is as planned"
    ABSENT = "does not exist"
    OTHER = "differs"
    UNREAD = "cannot be read"
    UNSEEN = "can be compared only on the host"


def is_foreign(text: str | None) -> bool:
    """Returns whether a file holds something, and lacks our first line."""
    return bool(text and text.strip() and SIGNATURE not in text.partition("\n")[0])


def compare(host: Host, path: str, text: str) -> Held:
    """Compares the host's file with the text. An empty text stands for no file."""
    transport = host.system["transport"]
    texts = {**transport["files"], **{spec["path"]: spec["text"] for spec in host.system["cdi_specs"]}}
    if path in texts or (is_reported(path) and not host.errors("cdi")):
        return _held(texts.get(path), text)
    if posixpath.dirname(path) != FOLDER or "digests" not in transport:
        return Held.UNSEEN
    digest = transport["digests"].get(path)
    if digest is None and path in transport["digests"]:
        return Held.UNREAD
    return _held(digest, text and digest_of(text))


def _held(found: str | None, wanted: str) -> Held:
    if found == (wanted or None):
        return Held.SAME
    return Held.ABSENT if found is None else Held.OTHER
