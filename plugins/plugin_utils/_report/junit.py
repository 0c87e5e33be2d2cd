"""gate.xml: one test case for each host, and one for the fleet."""

from __future__ import annotations

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, tostring

from .._fleet.text import printable
from .._rules.engine import FAIL, UNKNOWN
from .console import headline
from .document import Report

_ELEMENTS = {FAIL: "failure", UNKNOWN: "error"}


def junit_text(report: Report) -> str:
    texts: dict[str | None, list[str]] = defaultdict(list)
    rules: dict[str | None, list[str]] = defaultdict(list)
    for finding in report["findings"]:
        about_run = {None: [line for lines in finding["evidence"].values() for line in lines]}
        for name, evidence in (finding["evidence"] if finding["hosts"] else about_run).items():
            title = f"{finding['severity'].upper()} {finding['rule']}: {finding['message']}"
            texts[name].append("\n  ".join([title, *evidence, f"fix: {finding['fix']}"]))
            if finding["severity"] in _ELEMENTS:
                rules[name].append(finding["rule"])
    cases: dict[str | None, str] = {None: report["verdict"]}
    cases.update(report["hosts"].items())
    verdicts = list(cases.values())
    suite = Element("testsuite", name="npufleet gate", timestamp=report["created"], tests=str(len(cases)))
    suite.attrib.update(failures=str(verdicts.count(FAIL)), errors=str(verdicts.count(UNKNOWN)))
    for name, verdict in cases.items():
        case = SubElement(suite, "testcase", classname="hosts" if name else "fleet", name=printable(name or "verdict"))
        if verdict in _ELEMENTS:
            message = ", ".join(dict.fromkeys(rules[name])) if name else headline(report)
            SubElement(case, _ELEMENTS[verdict], message=printable(message)).text = "\n".join(texts[name])
        elif texts[name]:
            SubElement(case, "system-out").text = "\n".join(texts[name])
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites>{tostring(suite, encoding="unicode")}</testsuites>\n'
