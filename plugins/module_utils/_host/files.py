"""Read access to a host's file system, wherever it is mounted."""

from __future__ import annotations

import errno
import fnmatch
import os
import posixpath
import stat

from .errors import Gaps, Refusal, excerpt, os_failure

MAX_FILE_BYTES = 1024 * 1024
BYTE_ORDER_MARK = "\ufeff"
# The kernel's own limits.
_MAX_LINKS, _MAX_PATH = 40, 4095
_PROGRAM_FOLDERS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


class UnusableFileError(Refusal):
    """The path is not a file that its reader could take, whoever asks."""


def _to_system(path: str) -> str:
    """Converts a path for the system's calls. Names are UTF-8, whatever the login's locale."""
    return os.fsdecode(path.encode("utf-8", "surrogateescape"))


def _from_system(name: str) -> str:
    return os.fsencode(name).decode("utf-8", "surrogateescape")


class HostFiles:
    """Takes the host's own absolute paths, and keeps every access below the root."""

    def __init__(self, root: str) -> None:
        self._prefix = _from_system(os.path.realpath(_to_system(root))).rstrip("/")
        if not self.is_dir("/"):
            raise Refusal(f"root {root} is not a directory; check npufleet_root")

    def resolve(self, path: str) -> str:
        """Follows links as the host would: an absolute target starts at its root, not at ours."""
        if "\0" in path or len(path) > _MAX_PATH:
            raise UnusableFileError(f"{excerpt(path, 60)!r} is no path: it holds NUL or is too long")
        pending = path.split("/")[::-1]
        resolved, links = "", 0
        while pending:
            name = pending.pop()
            if name == "..":
                resolved = resolved.rpartition("/")[0]
            elif name not in ("", "."):
                candidate = _to_system(f"{self._prefix}{resolved}/{name}")
                if os.path.islink(candidate):
                    links += 1
                    if links > _MAX_LINKS:
                        raise UnusableFileError(f"{path} is a loop of symbolic links")
                    target = _from_system(os.readlink(candidate))
                    if target.startswith("/"):
                        resolved = ""
                        if target.startswith(self._prefix + "/"):
                            target = target[len(self._prefix) :]
                    pending.extend(target.split("/")[::-1])
                else:
                    resolved += "/" + name
        return resolved or "/"

    def note(self, path: str, text: str | None = None) -> None:
        """Takes note of a path that was read without `read`, as SysfsFolder does for speed. A capture records it."""

    def same(self, one: str, other: str) -> bool:
        return self.resolve(one) == self.resolve(other)

    def local(self, path: str) -> str:
        """Returns where this process finds the host's path."""
        return _to_system(self._prefix + self.resolve(path))

    def local_entry(self, path: str) -> str:
        """Returns the same as `local`, but does not follow a final link."""
        folder, name = posixpath.split(path)
        return os.path.join(self.local(folder), _to_system(name))

    def mode(self, path: str) -> int | None:
        """Returns type and permissions, or None if the path is absent. Raises Refusal if this login may not look."""
        try:
            return os.stat(self.local(path)).st_mode
        except (FileNotFoundError, NotADirectoryError, UnusableFileError):
            return None
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                return None
            raise os_failure(path, error) from error

    def exists(self, path: str) -> bool:
        return self.mode(path) is not None

    def is_dir(self, path: str) -> bool:
        return stat.S_ISDIR(self.mode(path) or 0)

    def names(self, folder: str, pattern: str = "*") -> list[str]:
        try:
            return sorted(fnmatch.filter(map(_from_system, os.listdir(self.local(folder))), pattern))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            raise os_failure(folder, error) from error

    def matching(self, pattern: str) -> list[str]:
        """Returns the existing paths that match a pattern."""
        folder, name = posixpath.split(pattern)
        folders = self.matching(folder) if "*" in folder else [folder]
        paths = (posixpath.join(one, found) for one in folders for found in self.names(one, name))
        return [path for path in paths if self.exists(path)]

    def program(self, *candidates: str) -> str | None:
        """Returns the first candidate that can be run, or None. Raises Refusal if this login may run none of them."""
        refusals = []
        for path in candidates:
            try:
                if stat.S_ISREG(self.mode(path) or 0):
                    if os.access(self.local(path), os.X_OK):
                        return path
                    refusals.append(
                        os_failure(f"cannot run {path}", PermissionError(errno.EACCES, "Permission denied"))
                    )
            except Refusal as error:
                refusals.append(error)
        if refusals:
            raise refusals[0]
        return None

    def required_program(self, *candidates: str) -> str:
        program = self.program(*candidates)
        if program is None:
            raise Refusal(f"there is no {candidates[0]}")
        return program

    def find_program(self, *names: str) -> str | None:
        """Returns the first of these programs that is in one of the system's usual folders."""
        return self.program(*(f"{folder}/{name}" for name in names for folder in _PROGRAM_FOLDERS))

    def read(self, path: str, encoding: str = "utf-8-sig", errors: str = "replace") -> str | None:
        """Returns the text with its own line ends, or None if the file is absent.

        Give the encoding "utf-8" for a file whose own reader stumbles over a byte order mark, so that the mark stays.
        """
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
            raise os_failure(path, error) from error
        if len(content) > MAX_FILE_BYTES:
            raise UnusableFileError(f"{path} is larger than the limit of 1 MiB")
        return content.decode(encoding, errors)

    def tail(self, path: str, limit: int = MAX_FILE_BYTES) -> str:
        """Returns the last whole lines of a file that may be large. An absent file has none."""
        if not stat.S_ISREG(self.mode(path) or 0):
            return ""
        try:
            with open(self.local(path), "rb") as stream:
                if stream.seek(max(os.fstat(stream.fileno()).st_size - limit, 0)):
                    stream.readline(limit)
                return stream.read(limit).decode("utf-8", "replace")
        except OSError as error:
            raise os_failure(path, error) from error

    def read_exact(self, path: str) -> str | None:
        """Returns text that encodes to the very same bytes, for a file that is edited, copied or compared."""
        return self.read(path, "utf-8", "surrogateescape")

    def read_or_report(self, path: str, gaps: Gaps, area: str) -> str | None:
        return gaps.attempt(area, path, lambda: self.read(path), None)


def assignments(text: str) -> dict[str, str]:
    """Returns the `key=value` lines of an info file."""
    pairs = (line.partition("=") for line in text.splitlines())
    return {key.strip(): value.strip() for key, sign, value in pairs if sign}
