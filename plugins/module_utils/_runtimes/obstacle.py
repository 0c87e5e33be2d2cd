"""What keeps a runtime from reading /etc/cdi."""

from __future__ import annotations

import json
import posixpath
from dataclasses import dataclass
from typing import Mapping, Sequence, Tuple

from .._host.cdi_files import SPEC_FOLDER
from .._host.errors import Refusal

Version = Tuple[int, ...]


class NotInUseError(Refusal):
    """The runtime is installed, but starts no containers of its own."""


@dataclass(frozen=True)
class Obstacle:
    reason: str
    # The file and its text without the obstacle, and the changed keys before and after. None: mend it by hand.
    path: str | None = None
    text: str = ""
    before: Mapping[str, object] | None = None
    after: Mapping[str, object] | None = None


def lacks_folder(folders: Sequence[str] | None) -> bool:
    """Returns whether the folders lack /etc/cdi. None stands for the runtime's default, which has it."""
    return folders is not None and SPEC_FOLDER not in map(posixpath.normpath, folders)


def mended_by(path: str, text: str, before: Mapping[str, object], after: Mapping[str, object]) -> Obstacle | None:
    needs = " and ".join(f"{key} = {json.dumps(value)}" for key, value in after.items())
    return Obstacle(f"{path} needs {needs}", path, text, {key: before[key] for key in after}, after) if after else None
