"""Speeds up imports from the zip file in which Ansible sends a module, whose source is compiled at each run."""

from __future__ import annotations

import os
import sys
from zipimport import zipimporter


class _Importer(zipimporter):
    def get_filename(self, fullname: str) -> str:
        """Returns the file's name without compiling it. Python's own importer would compile the file twice."""
        path = os.path.join(self.archive, self.prefix, fullname.rpartition(".")[2])
        return os.path.join(path, "__init__.py") if self.is_package(fullname) else f"{path}.py"


def compile_once() -> None:
    """Makes later imports from this code's zip file compile each file once. Outside a zip file it does nothing."""
    own = globals().get("__loader__")
    if not isinstance(own, zipimporter):
        return

    def importer_for(path: str) -> zipimporter:
        if not path.startswith(own.archive + os.sep):
            raise ImportError(path)
        return _Importer(path)

    sys.path_hooks.insert(0, importer_for)
    for path in [path for path in sys.path_importer_cache if path.startswith(own.archive + os.sep)]:
        del sys.path_importer_cache[path]
