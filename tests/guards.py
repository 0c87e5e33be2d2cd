"""Removes each guard of the repair loop from a copy of the project, and requires that the state machine notices."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

PROJECT = Path(__file__).parents[1]
TEST = "tests/unit/test_incident_machine.py"
# It stops at the first failure, so only a missed guard takes so many examples.
ENVIRONMENT = {**os.environ, "NPUFLEET_FUZZ": "10"}
PROOF, RELEASE = "_incidents/proof.py", "_repair/release.py"
# The guard, and for each of its places the file below plugin_utils, the code, and what replaces it.
GUARDS = [
    ("a policy hides no finding", PROOF, 'if _is_about(one, basis["part"])]', "if False]"),
    ("a host that is off proves nothing", PROOF, 'Ruling(UNCHECKED, "the host was not probed")', "Ruling(PROVEN)"),
    ("a run must see as much", PROOF, "    if doubt:\n", "    if False:\n"),
    (
        "the part must be there",
        "_incidents/sight.py",
        "if part is None else _of_part(rule, host, part)",
        "if not part else ()",
    ),
    ("the test must be as large", "_incidents/sight.py", "if rule.needs_load and load:", "if False:"),
    (
        "a chip must reach its earlier peers",
        "_rules/burn_in.py",
        'if of_peers and part["verdict"] == "slow"',
        "if False",
    ),
    (
        "the health signals must be read",
        *("_rules/chip_health.py", "return signals + codes if signals else []", "return []"),
        *(PROOF, "if not host.settings.get(name)]", "if False]"),
    ),
    ("the rivals must be in view", PROOF, "if not view.shows(rule, name)]", "if False]"),
    ("the peers must be in view", PROOF, "if away and 2 * len(away) >= len(peers):", "if False:"),
    ("a clock that was ahead blocks nothing", PROOF, '["seen"]) <= view.now:', '["seen"]):'),
    ("the gate tells of an open incident", "_incidents/review.py", "and counts(rule):", "and False:"),
    ("a hold carries its incidents", "_incidents/review.py", "(*host.incidents, *carried(host))", "host.incidents"),
    ("the history keeps the hold", "_incidents/ledger.py", 'if "hold" in entry and (own', "if False and (own"),
    ("a narrow run keeps the metrics", "_report/narrowing.py", "if name in names and", "if name in found and"),
    ("a person's hold needs a name", RELEASE, "if record and not self.is_asked and (", "if False and ("),
    ("a narrowed run releases nothing", RELEASE, "if one.narrowed_by:", "if False:"),
    (
        "a waiver releases nothing",
        RELEASE,
        'if not incident["closed"]:',
        'if not incident["closed"]:\n                continue',
    ),
    ("the inventory releases nothing", RELEASE, 'if incident["closed"]["how"] != PROVEN:', "if False:"),
    ("the budget holds", "_repair/breaker.py", "len(hosts | out) > budget", "False"),
    ("hosts outside the run count", "_repair/subject.py", '"hold": ledger.hold_of(host)', '"hold": None'),
]


def is_noticed(*changes):
    with TemporaryDirectory() as folder:
        for name in ("plugins", "roles", "tests"):
            shutil.copytree(PROJECT / name, Path(folder, name))
        shutil.copy(PROJECT / "pyproject.toml", folder)
        for path, code, without in zip(changes[::3], changes[1::3], changes[2::3], strict=True):
            source = Path(folder, "plugins/plugin_utils", path)
            text = source.read_text()
            if text.count(code) != 1:
                sys.exit(f"{path} does not have this exactly once: {code}")
            source.write_text(text.replace(code, without))
        command = [sys.executable, "-m", "pytest", "-qx", "--tb=short", TEST]
        result = subprocess.run(
            command, cwd=folder, env=ENVIRONMENT, capture_output=True, text=True, timeout=600, check=False
        )
        return bool(re.search(r"^E +(AssertionError|assert )", result.stdout, re.MULTILINE))


def main():
    if is_noticed():
        sys.exit(f"{TEST} fails with every guard in place")
    missed = 0
    for guard, *change in (it for it in GUARDS if all(word in it[0] for word in sys.argv[1:])):
        noticed = is_noticed(*change)
        missed += not noticed
        print(f"{'noticed' if noticed else 'MISSED '}  {guard}", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
