"""Ansible sends a module's Python as source in a zip file, so a host compiles what it imports at each run."""

from __future__ import annotations

import os
import sys
from zipimport import zipimporter


class _Importer(zipimporter):
    def get_filename(self, fullname: str) -> str:
        """Python's own compiles the file to learn its name, and then again to run it."""
        path = os.path.join(self.archive, self.prefix, fullname.rpartition(".")[2])
        return os.path.join(path, "__init__.py") if self.is_package(fullname) else f"{path}.py"


def compile_once() -> None:
    """For the later imports from the zip file that holds this code. Outside of one it does nothing."""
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
