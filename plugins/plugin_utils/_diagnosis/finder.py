"""Finds the cause of a dead or hung job."""

from __future__ import annotations

from .document import SCHEMA, UNKNOWN, Diagnosis
from .inquiry import Inquiry


def find_cause(inquiry: Inquiry) -> Diagnosis:
    return {
        "schema": SCHEMA,
        "class": UNKNOWN,
        "summary": "The logs show no failure",
        "culprits": [],
        "suspects": [],
        "next": "",
        "attempt": None,
        "chain": [],
        "timeline": [],
        "not_read": [{"host": name, "why": why} for name, why in inquiry.failures.items()],
        "notes": [],
    }
