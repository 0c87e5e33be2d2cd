"""The files of a quarantine: a host's record and its fences, the fleet's breaker, and the node check's mark."""

from __future__ import annotations

from typing import Optional, cast

from .._facts.repair import Breaker, CheckMark, Fence, Quarantine, WithRepairs
from .._facts.typed import TypedDict, Untyped
from .._host import locks, stored
from .._host.errors import Gaps, Refusal
from .._host.files import HostFiles
from .._host.strict_json import JsonObject

OUT, TICKET, RELEASED = "out", "ticket", "released"
# In place of a rule: a person has taken the host out, or Slurm still counts a chip that is fenced.
BY_REQUEST, GRES = "by-request", "gres"
REMEDIES = ["converge", "restore", "reset", "reboot"]
PATHS = {
    "fences": "/etc/npufleet/fences.json",
    "quarantine": f"{stored.FOLDER}/quarantine.json",
    "breaker": f"{stored.FOLDER}/repair-breaker.json",
}
CHECK_MARK_PATH = f"{stored.FOLDER}/check-mark.json"


class Fences(TypedDict):
    chips: list[Fence]


_TEXTS, _IDS = (str,), (int,)
_CAUSE = {
    **dict.fromkeys(("rule", "severity", "message", "fix", "remedy?"), str),
    "evidence": _TEXTS,
    "fixed_by": _TEXTS,
    "chips": _IDS,
}
_CLOSED = dict.fromkeys(("time", "how", "why"), str)
_BASIS = {
    **dict.fromkeys(("severity", "since", "seen", "until?"), str),
    **dict.fromkeys(("earlier", "peers", "rivals"), _TEXTS),
    **dict.fromkeys(("saw", "declared", "asks"), dict),
    **dict.fromkeys(("part", "serials", "is_bare"), object),
}
_INCIDENTS = ({**_CAUSE, "basis": _BASIS, "closed?": _CLOSED},)
_FENCE = {"physical_id": int, "serial": object, "rules": _TEXTS, "reason": str, "since": str, "incidents?": _INCIDENTS}
_ATTEMPT = {
    "remedy": REMEDIES,
    "rules": _TEXTS,
    "chips": _IDS,
    "signs_of_life": _TEXTS,
    "time": str,
    "starts": int,
    "outcome": object,
}
_SHAPES: dict[str, dict[str, object]] = {
    "fences": {"chips": (_FENCE,)},
    "quarantine": {
        "state": [OUT, TICKET, RELEASED],
        "since": str,
        "causes": (_CAUSE,),
        "journal": (_ATTEMPT,),
        "earlier": _TEXTS,
        "incidents?": _INCIDENTS,
        "release?": _CLOSED,
        "bundle?": str,
    },
    "breaker": {"id": str, "time": str, "reason": str, "hosts": _TEXTS},
}


def is_open(record: Quarantine | None) -> bool:
    return bool(record and record["state"] != RELEASED)


def _read(files: HostFiles, name: str) -> JsonObject | None:
    return stored.read(files, PATHS[name], _SHAPES[name])


def exchange(files: HostFiles, name: str, content: Untyped | None, drop: str | None, check_mode: bool) -> Untyped:
    """Writes `content`, or removes a record whose id is `drop`. Returns what then stands."""
    with locks.one_writer(files):
        before = _read(files, name)
        after = content or (None if drop and before and before.get("id") == drop else before)
        after = None if after == {"chips": []} else after
        return {**stored.replace(files, PATHS[name], before, after, check_mode), "content": after}


def read_check_mark(files: HostFiles, gaps: Gaps) -> CheckMark | None:
    shape = {"reason": str, "failed_at": (int,), "left_on": _IDS}
    return cast(
        "CheckMark | None", gaps.optional("host", "check_mark", lambda: stored.read(files, CHECK_MARK_PATH, shape))
    )


def read_repairs(files: HostFiles, gaps: Gaps) -> WithRepairs:
    """Reads the four files. Unread fences may offer a sick chip, so only they are an error."""
    fences = gaps.attempt("fence", "fences", lambda: cast("Fences | None", _read(files, "fences")), None)
    found: WithRepairs = {"fences": fences["chips"] if fences else [], "quarantine": None}
    try:
        found["quarantine"] = cast(Optional[Quarantine], _read(files, "quarantine"))
    except Refusal as error:
        gaps.skip("host", "quarantine", error)
    try:
        found["breaker"] = cast(Optional[Breaker], _read(files, "breaker"))
    except Refusal as error:
        gaps.skip("host", "breaker", error)
    mark = read_check_mark(files, gaps)
    return {**found, "check_mark": mark} if mark else found
