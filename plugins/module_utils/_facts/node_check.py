"""What a host keeps of the role `node_check`. `make docs` writes the reference from the docstrings and comments."""

from __future__ import annotations

from .typed import NotRequired, TypedDict


class WithNodeCheck(TypedDict):
    node_check: NotRequired[InstalledCheck | None]  # Null where `/usr/local/sbin/npufleet-check` is absent


class InstalledCheck(TypedDict):
    """`/usr/local/sbin/npufleet-check`."""

    code: str | None  # A digest of the sources that it was built from. Null if the file is not ours, or is unread
    settings: str | None  # A digest of its expectations and policy
    defect: str | None  # Why it is not as it was written
