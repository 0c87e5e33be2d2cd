"""Which of a host's counters a finding is about."""

from __future__ import annotations

import re

from .._fleet.host import Host
from .._history.wear import LASTING
from .._incidents.onsets import parts_in
from .._rules.judgement import Finding

# Most evidence has the counter's own name. These are the words, or the rules, that stand for one.
_MEANT_BY = {
    "uncorrectable error": ("hbm_uncorrected", "ddr_uncorrected", *LASTING),
    "pre-FEC": ("cw_total_correct_bit",),
    "packets resent": ("roce_new_pkt_rty_num",),
    **dict.fromkeys(("weakest lane", "link-optics"), ("light",)),
}


def counters_of(finding: Finding, host: Host) -> set[tuple[str, str]]:
    """Returns the name of each part, with its counter, or its fault code or other kind of event."""
    if host.name not in finding.get("devices", ()) or host.past is None:
        return set()
    devices, text = parts_in(finding, host.name), " ".join([finding["rule"], *finding["evidence"][host.name]])
    text += "".join(f" {name}" for words, names in _MEANT_BY.items() if words in text for name in names)
    known = {(part.name, name) for part in host.parts if part.device in devices for name in part.counters}
    known.update((event.part.name, event.what) for event in host.events if event.part.device in devices)
    return {(part, name) for part, name in known if name in text and re.search(rf"\b{re.escape(name)}\b", text)}
