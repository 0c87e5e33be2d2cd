"""What Kubernetes takes as a label or a name."""

from __future__ import annotations

import hashlib
import re

_MAX_LENGTH = 63
_VALUE = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]{0,61}[A-Za-z0-9])?")
_DNS_LABEL = re.compile(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?")
_MARKED = re.compile(r"(^|-)x[0-9a-f]{12}$")


def is_label_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    has_prefix = len(prefix) <= 253 and all(map(_DNS_LABEL.fullmatch, prefix.split(".")))
    return bool(_VALUE.fullmatch(name)) and (has_prefix or not slash)


def _fitted(text: str, valid: re.Pattern[str], cleaned: str) -> str:
    """Returns a valid name. A changed text ends in a digest, as does one that looks changed, so none collide."""
    if valid.fullmatch(text) and not _MARKED.search(text):
        return text
    mark = "x" + hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:12]
    return f"{cleaned[: _MAX_LENGTH - len(mark) - 1].strip('._-')}-{mark}".lstrip("-")


def label_value(text: str) -> str:
    """Returns the text as a valid label value, which is also a safe name for a switch or block of Slurm."""
    return text and _fitted(text, _VALUE, re.sub(r"[^A-Za-z0-9._]+", "-", text))


def object_name(text: str) -> str:
    return _fitted(text, _DNS_LABEL, re.sub(r"[^a-z0-9]+", "-", text.lower()))
