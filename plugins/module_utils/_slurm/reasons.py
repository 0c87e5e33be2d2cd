"""The reasons that Slurm itself and the node check put on a node."""

from __future__ import annotations

import re

CHECK_MARK = "npufleet-check: "
# Slurm writes these for any script, so they do not say whose it was.
SCRIPT_ERRORS = ("Prolog error", "Epilog error")
# Slurm writes these itself, and then returns the node to service itself.
PASSING_REASONS = ("Not responding", "reboot requested")


def checks_words(reason: str) -> str | None:
    """Returns the rules and the cause, or None for a reason that is not the check's. NHC puts its own name first."""
    match = re.match(f"(?:NHC: )?{CHECK_MARK}(.*)", reason)
    return match[1] if match else None
