"""What the login files do about CANN. No shell runs them, so a path with a variable in it is not followed."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

FILES = ("/etc/environment", "/etc/profile", "/etc/profile.d/*.sh", "/etc/bashrc", "/etc/bash.bashrc", "/root/.bashrc")

_COMMENT = re.compile(r"(?<!\S)#.*")
_FUNCTION = re.compile(
    r"^(?:function [\w-]+|[\w-]+ ?\(\))(?:[^\n]*\}[ \t\r]*$|.*?(?:^\}|\Z))", re.DOTALL | re.MULTILINE
)
_STEP = re.compile(
    r"(?:^|;|&&|\bthen\b)[ \t]*(?:(?:source|\.)[ \t]+(?=\S*/set_env\.sh\b)"
    r"|(?:export[ \t]+)?(ASCEND_(?:TOOLKIT_HOME|NNAE_HOME|NNRT_HOME|HOME_PATH))=)"
    r"""["']?(/[\w./+@-]+)["']?(?![^\s;&|>])""",
    re.MULTILINE,
)
_TESTED = re.compile(r"""-[defrsx][ \t]+["']?(/[\w./+@-]+)""")


class LoginStep(NamedTuple):
    path: str
    # It sources the path. Otherwise it makes the path CANN's home.
    is_script: bool
    # The file tests first whether the path, or its folder, exists.
    is_guarded: bool


def steps(text: str) -> list[LoginStep]:
    # What a function holds runs only when someone calls it.
    text = _FUNCTION.sub("", _COMMENT.sub("", text))
    tested = {path.rstrip("/") for path in _TESTED.findall(text)}
    return [
        LoginStep(path, not name, bool({path, posixpath.dirname(path)} & tested)) for name, path in _STEP.findall(text)
    ]


def has_driver_path(text: str) -> bool:
    lines = _COMMENT.sub("", text).splitlines()
    return any("LD_LIBRARY_PATH" in line and "driver/lib64" in line for line in lines)
