"""Read access to a host's file system, wherever it is mounted."""

from __future__ import annotations

import fnmatch
import os
import posixpath
import stat

from .errors import Gaps, HostError

MAX_FILE_BYTES = 1024 * 1024
_MAX_LINKS = 40


class UnusableFileError(HostError):
    """The path exists, but is not a file that its reader could take."""


class HostFiles:
    """Takes the host's own absolute paths, and keeps every access below the root."""

    def __init__(self, root: str) -> None:
        if not os.path.isdir(root):
            raise HostError(f"root {root} is not a directory; check npufleet_root")
        self._prefix = os.path.realpath(root).rstrip("/")

    def resolve(self, path: str) -> str:
        """Follow links as the host would: an absolute target starts at its root, not at ours."""
        pending = path.split("/")[::-1]
        resolved, links = "", 0
        while pending:
            name = pending.pop()
            if name == "..":
                resolved = resolved.rpartition("/")[0]
            elif name not in ("", "."):
                candidate = f"{self._prefix}{resolved}/{name}"
                if links < _MAX_LINKS and os.path.islink(candidate):
                    links += 1
                    target = os.readlink(candidate)
                    if target.startswith("/"):
                        resolved = ""
                        if target.startswith(self._prefix + "/"):
                            target = target[len(self._prefix) :]
                    pending.extend(target.split("/")[::-1])
                else:
                    resolved += "/" + name
        return resolved or "/"

    def local(self, path: str) -> str:
        """Where this process finds the host's path."""
        return self._prefix + self.resolve(path)

    def local_entry(self, path: str) -> str:
        """Like `local`, but a final link is the entry itself."""
        folder, name = posixpath.split(path)
        return os.path.join(self.local(folder), name)

    def exists(self, path: str) -> bool:
        return os.path.exists(self.local(path))

    def is_dir(self, path: str) -> bool:
        return os.path.isdir(self.local(path))

    def names(self, folder: str, pattern: str = "*") -> list[str]:
        try:
            return sorted(fnmatch.filter(os.listdir(self.local(folder)), pattern))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise HostError(f"{folder}: {error.strerror}") from error

    def matching(self, pattern: str) -> list[str]:
        """Existing paths that match a pattern with wildcards in its last part."""
        folder, name = posixpath.split(pattern)
        paths = (posixpath.join(folder, found) for found in self.names(folder, name))
        return [path for path in paths if self.exists(path)]

    def program(self, *candidates: str) -> str | None:
        """The first candidate that can be run."""
        for path in candidates:
            local = self.local(path)
            if os.path.isfile(local) and os.access(local, os.X_OK):
                return path
        return None

    def read(self, path: str, errors: str = "replace") -> str | None:
        """The text with its own line ends, or None if the file is absent."""
        local = self.local(path)
        try:
            mode = os.stat(local).st_mode
            if not stat.S_ISREG(mode):
                raise UnusableFileError(f"{path} is {'a directory' if stat.S_ISDIR(mode) else 'not a regular file'}")
            with open(local, "rb") as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise HostError(f"{path}: {error.strerror}") from error
        if len(content) > MAX_FILE_BYTES:
            raise UnusableFileError(f"{path} is larger than the limit of 1 MiB")
        return content.decode("utf-8", errors)

    def read_or_report(self, path: str, gaps: Gaps, area: str) -> str | None:
        try:
            return self.read(path)
        except HostError as error:
            gaps.error(area, path, error)
            return None


def without_bom(text: str) -> str:
    return text.lstrip("\ufeff")


def assignments(text: str) -> dict[str, str]:
    """The `key=value` lines of an info file."""
    pairs = (line.partition("=") for line in without_bom(text).splitlines())
    return {key.strip(): value.strip() for key, sign, value in pairs if sign}
