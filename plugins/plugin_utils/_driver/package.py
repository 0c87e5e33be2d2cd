"""A driver or firmware version, with the package that installs it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from ...module_utils._driver.staging import checksum_of
from ...module_utils._host.errors import Refusal
from ...module_utils._npu.generations import GENERATIONS
from .._fleet.host import Host
from .._fleet.variables import DriverVariables

PACKAGE_OPTIONS = {"version": {"type": "str"}, "package": {"type": "str"}, "checksum": {"type": "str"}}
_ALGORITHMS = {64: "sha256", 128: "sha512"}
_SCHEMES = ("http", "https", "ftp", "file")
_ARCHITECTURES = {"aarch64": "aarch64", "x86-64": "x86_64", "x86_64": "x86_64"}
_NAME = re.compile(r"(?P<chip>.*?)(?P<kind>driver|firmware)_(?P<version>[^_]+?)(_linux.*)?\.run")


@dataclass(frozen=True)
class Package:
    kind: str
    version: str
    checksum: str
    # A URL may hold a token, so messages and records name only the file.
    source: str = field(repr=False)

    @property
    def is_url(self) -> bool:
        return "://" in self.source

    @property
    def path(self) -> Path:
        return Path(self.source).expanduser().absolute()

    @property
    def name(self) -> str:
        return PurePosixPath(unquote(urlsplit(self.source).path) if self.is_url else self.source).name


def declared_packages(settings: DriverVariables) -> list[Package]:
    """Returns the packages that the variables of the role driver name."""
    found = (
        package_of(kind, {key: settings.get(f"{prefix}_{key}") for key in PACKAGE_OPTIONS})
        for kind, prefix in (("driver", "driver"), ("firmware", "driver_firmware"))
    )
    return list(filter(None, found))


def package_of(kind: str, given: Mapping[str, object] | None) -> Package | None:
    """Returns the checked package, or None if the values name no file to install."""
    version, source, checksum = (str((given or {}).get(key) or "").strip() for key in PACKAGE_OPTIONS)
    if not source:
        return None
    if not version or not checksum:
        raise Refusal(f"the {kind} has a package, so it needs a version and a checksum too")
    # Also a whole line of sha256sum.
    label, __, digits = checksum.split()[0].lower().rpartition(":")
    algorithm = _ALGORITHMS.get(len(digits))
    if not (algorithm and label in ("", algorithm) and re.fullmatch("[0-9a-f]+", digits)):
        raise Refusal(f"the {kind}'s checksum is not a SHA-256 or SHA-512, as in sha256:HEX")
    package = Package(kind, version, f"{algorithm}:{digits}", source)
    if package.is_url and (urlsplit(source).scheme not in _SCHEMES or re.search(r"[^!-~]", source)):
        raise Refusal(f"the {kind}'s URL must start with one of {', '.join(_SCHEMES)}, and hold no blanks")
    if not package.name.endswith(".run"):
        raise Refusal(f"the {kind}'s package {package.name} is not one of the vendor's .run files")
    named = _NAME.fullmatch(package.name.lower())
    if named and (named["kind"], named["version"]) != (kind, version.lower()):
        raise Refusal(f"{package.name} is {named['kind']} {named['version']} by its name, not {kind} {version}")
    return package


def misfit(package: Package, host: Host) -> str | None:
    """Returns why the file's name does not fit the host. The installer would refuse only after the drain."""
    name = package.name.lower()
    named = _NAME.fullmatch(name)
    words = set(re.split("[-_]", named["chip"])) if named else set()
    meant = [generation.name for generation in GENERATIONS if words & set(generation.package_words)]
    if not host.generation:
        return f"{package.name} needs NPUs of a known generation, and the host has {host.npu['generation']}"
    if meant and host.generation.name not in meant:
        return f"{package.name} is for {meant[0]}, and the host is {host.generation.name}"
    built_for = {machine for word, machine in _ARCHITECTURES.items() if word in name}
    if built_for and host.system["architecture"] not in built_for:
        return f"{package.name} is for {built_for.pop()}, and the host is {host.system['architecture']}"
    return None


@cache
def verify_on_controller(package: Package) -> None:
    if package.is_url:
        return
    if not package.path.is_file():
        raise Refusal(f"there is no file {package.path} on the controller")
    try:
        found = checksum_of(str(package.path), package.checksum)
    except OSError as error:
        raise Refusal(f"cannot read {package.path} on the controller: {error.strerror}") from None
    if found != package.checksum:
        raise Refusal(f"{package.path} has the checksum {found}, not {package.checksum}")
