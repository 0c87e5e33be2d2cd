"""Rules about the kernel's tables and switches that jobs depend on."""

from __future__ import annotations

from .engine import RuleSet

RULES = RuleSet()
