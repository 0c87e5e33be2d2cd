"""Rules about the job's software."""

from __future__ import annotations

from .engine import RuleSet

RULES = RuleSet()
