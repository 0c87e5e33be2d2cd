"""Who runs the node check, and how each of them reads its exit status and its output."""

from __future__ import annotations

import argparse
import json
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, NoReturn

from ...module_utils._host.errors import Refusal
from .._fleet.text import printable

PASS, FAIL, UNKNOWN = "pass", "fail", "unknown"
SCHEMA = 1
PROLOG, EPILOG, HEALTH_CHECK, NHC, DETECTOR = "prolog", "epilog", "health-check", "nhc", "node-problem-detector"
# A status other than 0 takes the node out, or the check itself does.
OF_SLURM = (PROLOG, EPILOG, HEALTH_CHECK, NHC)
_STATUS = {PASS: 0, FAIL: 1, UNKNOWN: 2}
_CONTEXTS = {"prolog_slurmd": PROLOG, "epilog_slurmd": EPILOG}
# NHC passes the line through eval, and its helpers expand patterns in it.
_SHELL_SIGNS = re.compile(r"""['"`$\\*?[\]]""")
# The detector's max_output_length. It would cut within a character.
_DETECTOR_BYTES = 80


class Response(NamedTuple):
    status: int
    text: str


class Caller(NamedTuple):
    # None for a person, or a program of the site's own.
    name: str | None
    root: str = "/"
    is_quick: bool = False
    wants_json: bool = False
    # What is wrong with the command line.
    mistake: str | None = None

    def answer(self, verdict: str, cause: str, details: Mapping[str, object], spares_node: bool = False) -> Response:
        """Returns the answer. With `spares_node`, Slurm and NHC get the status that leaves the node in service."""
        status = 0 if spares_node and self.name in OF_SLURM else _STATUS[verdict]
        if self.wants_json:
            return Response(status, json.dumps({"schema": SCHEMA, "verdict": verdict, "cause": cause, **details}))
        if self.name == DETECTOR:
            return Response(status, printable(cause).encode()[:_DETECTOR_BYTES].decode("utf-8", "ignore").rstrip())
        line = f"{verdict.upper()} {printable(cause)}"
        return Response(status, _SHELL_SIGNS.sub("", line) if self.name == NHC else line)

    def own_fault(self, why: str) -> Response:
        return self.answer(UNKNOWN, f"npufleet-check: {why}", {"findings": [], "left_out": []}, spares_node=True)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(message)


def _by_environment(environment: Mapping[str, str]) -> str | None:
    """Slurm passes no arguments. A job has the node's name too, and must get a plain answer."""
    if environment.get("SLURM_SCRIPT_CONTEXT") in _CONTEXTS:
        return _CONTEXTS[environment["SLURM_SCRIPT_CONTEXT"]]
    return HEALTH_CHECK if "SLURMD_NODENAME" in environment and "SLURM_JOB_ID" not in environment else None


def caller_of(arguments: Sequence[str], environment: Mapping[str, str]) -> Caller:
    parser = _Parser(
        prog="npufleet-check", description="Checks this host once. Exits with 0 for pass, 1 for blocked, 2 for unknown."
    )
    parser.add_argument("--root", default="/", help="where the host's file system is mounted")
    parser.add_argument("--quick", action="store_true", help="read only what a prolog has time for")
    parser.add_argument("--json", action="store_true", help="print every finding, and what was left out")
    parser.add_argument("--for", dest="name", choices=(*OF_SLURM, DETECTOR), help="Slurm's own callers are detected")
    try:
        given = parser.parse_args(arguments)
    except Refusal as error:
        return Caller(_by_environment(environment), mistake=str(error))
    name = given.name or _by_environment(environment)
    return Caller(name, given.root, given.quick or name in (PROLOG, EPILOG), given.json)
