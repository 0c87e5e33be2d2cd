"""Rules about the container stack."""

from __future__ import annotations

from .engine import RuleSet

RULES = RuleSet()
