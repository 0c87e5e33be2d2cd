"""Which lines of a log or of a tool's answer may go to the vendor, and in what form."""

from __future__ import annotations

import re
from typing import Iterator

from .._host.redaction import redacted

# Each kind of text has a pattern for the start of the lines that its own writer makes.
ANY = re.compile("")
# The driver's and the chips' own modules. Others, such as APP and GE, repeat what the job tells them.
_MODULES = "RUNTIME|HCCL|HCCP|ROCE|DRV|DEVMM|KERNEL|TSCH|IMP|IMU|LP|BBOX|CCECPU|AICPU|NET|HSM|UB"
RECORD = re.compile(rf"\[[A-Z]+\] ?(?:{_MODULES})\(|<exception_print>|\[[\d :.-]+\] \[ascend\]")
# The boot script's lines start with `date`. It adds every process's arguments, which start with a login.
INSTALLER = re.compile(r"\[\w+\] \[\d{4}-|[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d ")
TOOL_LOG = re.compile(r"\[\d{4}/\d\d/\d\d ")
# The kernel indents the arguments and variables that it gives to init.
KERNEL = re.compile(r"(?:\[[\d.]+\]|\S+ \S+ kernel:) (?! {4})")

_ARMOURED = re.compile(r"-----BEGIN .*?(?:-----END |\Z)", re.DOTALL)
_PRIVATE = re.compile(
    # Other characters may hide a secret from the patterns.
    r"[^\t -~]|[A-Z]_[A-Z0-9]+=(?!0x|\d+\b)"
    r"|(?i:command ?line|cmdline|argv|inputparams|usercommand|\baudit|environ|passw|secret|token|credential"
    r"|(?:key|pwd|auth)(?:\[|%3))"
)
# A password may have spaces.
_LABELLED = re.compile(r"(?<=[=:]) *\*\*\*.*")


def newest_first(text: str, own: re.Pattern[str]) -> Iterator[str | None]:
    """Yields each line that may leave the host, without its secrets, and None for each other."""
    for line in reversed(_ARMOURED.sub("\0", text).replace("\r\n", "\n").rstrip("\n").split("\n")):
        is_fit = own.match(line) and not _PRIVATE.search(line)
        yield _LABELLED.sub("***", redacted(line)) + "\n" if is_fit else None
