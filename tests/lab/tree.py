"""A host's file system below a folder."""

import hashlib
import os
import shutil
import stat
from pathlib import Path


class Tree:
    def __init__(self, root):
        self.root = Path(root)

    def path(self, path):
        return self.root / str(path).lstrip("/")

    def _prepared(self, path):
        local = self.path(path)
        local.parent.mkdir(parents=True, exist_ok=True)
        return local

    def write(self, path, content, mode=None):
        local = self._prepared(path)
        local.write_bytes(content if isinstance(content, bytes) else str(content).encode())
        if mode:
            local.chmod(mode)

    def attributes(self, folder, **values):
        for name, value in values.items():
            if value is not None:
                self.write(f"{folder}/{name}", f"{value}\n")

    def read(self, path):
        return self.path(path).read_bytes().decode()

    def link(self, path, target):
        """Relative, so that it holds below the folder and on the real paths alike."""
        local = self._prepared(path)
        local.unlink(missing_ok=True)
        local.symlink_to(os.path.relpath(self.path(target), local.parent))

    def node(self, path, major=1, minor=3):
        """With root a real character device, which container runtimes need. By default it is another /dev/null."""
        local = self._prepared(path)
        local.unlink(missing_ok=True)
        if os.geteuid() == 0:
            os.mknod(local, stat.S_IFCHR, os.makedev(major, minor))
            local.chmod(0o666)
        else:
            local.touch()

    def remove(self, path):
        local = self.path(path)
        if local.is_dir() and not local.is_symlink():
            shutil.rmtree(local)
        else:
            local.unlink(missing_ok=True)

    def fingerprint(self):
        """Mode, time and content of every entry."""
        found = {}
        for folder, folders, files in os.walk(self.root):
            for entry in (Path(folder, name) for name in (*folders, *files)):
                status = entry.lstat()
                digest = hashlib.sha256(entry.read_bytes()).hexdigest() if stat.S_ISREG(status.st_mode) else None
                found[f"/{entry.relative_to(self.root)}"] = (status.st_mode, status.st_mtime_ns, digest)
        return found
