"""The kernel that the next boot starts, and the kernels that have the NPU modules. It only reads files."""

from __future__ import annotations

import posixpath
import re
from typing import NamedTuple

from .._facts.typed import TypedDict
from .._host.errors import os_failure
from .._host.files import HostFiles, assignments

_MODULES = "/lib/modules"
# The second serves a guest with a slice of an NPU.
MAIN_MODULES = ("drv_pcie_host", "drv_vpcie")
MODULE_NAME = r"(?:v|as)?drv_\w+|ascend_\w+|ts_agent\w*"
_NPU_MODULE = re.compile(rf"((?:[^:]*/)?({MODULE_NAME})\.ko[^:/]*):".encode())
_ITEM = re.compile(r"""(?:menuentry|submenu)\s+(['"])(.*?)\1(?:.*(?:_id_option|--id)[\s=]+['"]?([^'"\s]+))?""")
_IMAGE = re.compile(r"^\s*linux(?:16|efi)?\s+(\S+)", re.MULTILINE)
_DEFAULT = re.compile(r"""^\s*set default=["']?(.*?)["']?\s*$""", re.MULTILINE)


class BootKernel(TypedDict):
    # The release that runs.
    running: str | None
    # The release that GRUB will start. Null with another boot loader, or a menu that does not tell.
    next: str | None
    # The installed releases that have the NPU driver's modules.
    with_npu_modules: list[str]


class _Item(NamedTuple):
    # Its title and its id.
    names: tuple[str | None, ...]
    images: list[str]
    submenu: list[_Item]


def running_kernel(files: HostFiles) -> str | None:
    return (files.read("/proc/sys/kernel/osrelease") or "").strip() or None


def read_boot_kernel(files: HostFiles) -> BootKernel:
    releases = files.names(_MODULES)
    # A rescue image is named after no release.
    release = posixpath.basename(_next_image(files)).partition("-")[2]
    return {
        "running": running_kernel(files),
        "next": release if release in releases else None,
        "with_npu_modules": [release for release in releases if {*MAIN_MODULES} & {*module_files(files, release)}],
    }


def module_files(files: HostFiles, release: str) -> dict[str, str]:
    """Returns the NPU modules that modprobe's index lists, by name. The index can be too large for `files.read`."""
    folder = f"{_MODULES}/{release}"
    if not files.exists(f"{folder}/modules.dep"):
        return {}
    try:
        with open(files.local(f"{folder}/modules.dep"), "rb") as index:
            matches = [match for match in map(_NPU_MODULE.match, index) if match]
    except OSError as error:
        raise os_failure(f"{folder}/modules.dep", error) from error
    listed = {match[2].decode(): match[1].decode("utf-8", "replace") for match in matches}
    files.note(f"{folder}/modules.dep", "".join(f"{path}:\n" for path in listed.values()))
    paths = {name: posixpath.join(folder, path) for name, path in listed.items()}
    return {name: path for name, path in paths.items() if files.exists(path)}


def _next_image(files: HostFiles) -> str:
    # Under UEFI, some systems keep the menu on the EFI partition, and others only a pointer to the one in /boot.
    on_efi = files.matching("/boot/efi/EFI/*") if files.is_dir("/sys/firmware/efi") else []
    for folder in (*on_efi, "/boot/grub2", "/boot/grub"):
        text = files.read(f"{folder}/grub.cfg") or ""
        if _IMAGE.search(text) or "blscfg" in text:
            saved = assignments(files.read(f"{folder}/grubenv") or "")
            default = ["", *_DEFAULT.findall(text)][-1]
            is_saved = default in ("${saved_entry}", "$saved_entry")
            wanted = saved.get("next_entry") or (saved.get("saved_entry", "") if is_saved else default)
            return "" if "$" in wanted else _image_of(_menu(files, text), wanted)
    return ""


def _menu(files: HostFiles, text: str) -> list[_Item]:
    blocks = [_Item((), [], [])]
    for line in map(str.strip, text.splitlines()):
        item = _ITEM.match(line)
        if line.endswith("{") and not line.startswith("#"):
            # A function's block is in no menu.
            opened = _Item((item[2], item[3]) if item else (), [], [])
            if item:
                blocks[-1].submenu.append(opened)
            blocks.append(opened)
        elif line == "}" and blocks[1:]:
            blocks.pop()
        elif line == "blscfg":
            blocks[-1].submenu.extend(_loader_entries(files))
        else:
            blocks[-1].images.extend(_IMAGE.findall(line))
    return blocks[0].submenu


def _loader_entries(files: HostFiles) -> list[_Item]:
    """Returns the entries of the Boot Loader Specification, the newest first."""

    def version(path: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d+", path)]

    items = []
    for path in sorted(files.matching("/boot/loader/entries/*.conf"), key=version, reverse=True):
        text = files.read(path) or ""
        titles = re.findall(r"^title\s+(.*\S)", text, re.MULTILINE)
        items.append(_Item((*titles, posixpath.basename(path)[: -len(".conf")]), _IMAGE.findall(text), []))
    return items


def _image_of(menu: list[_Item], wanted: str) -> str:
    """Returns the image that GRUB would choose: by number, title or id at each level, or else the first."""
    word, __, rest = wanted.partition(">")
    if not menu:
        return ""
    item = next((item for number, item in enumerate(menu) if word in (str(number), *item.names)), menu[0])
    return item.images[0] if item.images else _image_of(item.submenu, rest)
