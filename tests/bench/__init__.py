"""Benchmarks. They print figures and assert only that the work was done; docs/speed.md has the method."""
