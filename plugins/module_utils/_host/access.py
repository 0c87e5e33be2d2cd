"""Gives a new file the owner, mode, ACL, SELinux label and other attributes of the one that it stands for."""

from __future__ import annotations

import errno
import os
import stat

_ACLS = ("system.posix_acl_access", "system.nfs4_acl")
_LABEL = "security.selinux"
# These vouch for the old content, so a write in place would not keep them either.
_OF_CONTENT = ("security.ima", "security.evm", "security.capability")


def _attributes(file: str | int) -> dict[str, bytes]:
    try:
        names = os.listxattr(file)
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            return {}
        raise
    return {name: os.getxattr(file, name) for name in names if name not in _OF_CONTENT}


def carry_over(descriptor: int, replaced: str | None, like: str | None, mode: int | None) -> None:
    """Copies owner, mode and ACL from `like`, or else from the replaced file, whose other attributes always stay."""
    model = like or replaced
    if model is None:
        os.fchmod(descriptor, mode or 0o644)
        return
    status, modelled = os.stat(model), _attributes(model)
    mode = mode or stat.S_IMODE(status.st_mode)
    acls = {name: modelled[name] for name in _ACLS if name in modelled}
    if os.geteuid() == 0:
        os.fchown(descriptor, status.st_uid, status.st_gid)
    elif acls or (mode >> 3 ^ mode) & 0o7:
        # The group has rights of its own, which must not pass to the login's group.
        os.fchown(descriptor, -1, status.st_gid)

    own = _attributes(replaced) if replaced else {name: modelled[name] for name in modelled if name == _LABEL}
    # The ACL comes last, because it may take away the right to set the others.
    _set_attributes(descriptor, {**{name: own[name] for name in own if name not in _ACLS}, **acls})
    # An NFS server may drop the ACL on any chmod.
    if stat.S_IMODE(os.fstat(descriptor).st_mode) != mode:
        os.fchmod(descriptor, mode)


def _set_attributes(descriptor: int, wanted: dict[str, bytes]) -> None:
    inherited = _attributes(descriptor)
    # The folder's default ACL would let in people whom the old file kept out.
    if _ACLS[0] in inherited and _ACLS[0] not in wanted:
        os.removexattr(descriptor, _ACLS[0])
    for name, value in wanted.items():
        try:
            if inherited.get(name) != value:
                os.setxattr(descriptor, name, value)
        except OSError as error:
            raise OSError(error.errno, f"its attribute {name} cannot be kept: {error.strerror}") from error
