"""What a bundle keeps of the files and outputs that tell of the job's software."""

from __future__ import annotations

from fnmatch import fnmatch

from .._state import cann, loader, logins, npu_modules
from . import configs
from .names import Names


def reduced(path: str, text: str, names: Names) -> str | None:
    """Returns what a bundle keeps of the file, or None for a file of another kind."""
    if path.endswith("/set_env.sh") or any(fnmatch(path, pattern) for pattern in logins.FILES):
        return _login_file(path, text)
    if path == cann.MOUNTS:
        return "".join(f"0 0 0 / {mount} ro - nfs none\n" for mount in cann.REMOTE_MOUNT.findall(text))
    if "/modprobe.d/" in path:
        return "\n".join(f"blacklist {name}" for name in npu_modules.BARRED.findall(text))
    if path.endswith(("/version.cfg", cann.PACKAGE_LIST)) or "/driver/device/" in path:
        # These are the vendor's own text, or the little that their reader has noted.
        return text
    # A bundle has no owners to compare the groups with.
    return "" if path == "/etc/group" else None


def _login_file(path: str, text: str) -> str:
    """Adds the steps after the transport variables, which must stay on their lines."""
    lines = ["LD_LIBRARY_PATH=driver/lib64"] if logins.has_driver_path(text) else []
    for step in logins.steps(text):
        guard = f"test -e {step.path} && " if step.is_guarded else ""
        lines.append(guard + ("source " if step.is_script else "ASCEND_TOOLKIT_HOME=") + step.path)
    return "\n".join([configs.login_file(path, text), *lines])


def output(words: list[str], stdout: str, names: Names) -> str:
    """Returns what a bundle keeps of a command's output. That of another command stays as it is."""
    if words[0] == "ldconfig":
        return "\n".join(entry[0] for entry in loader.ENTRY.finditer(stdout) if loader.STACK.match(entry[1]))
    if words[0] in npu_modules.LISTERS:
        return "\n".join(npu_modules.ARCHIVED.findall(stdout))
    return stdout
