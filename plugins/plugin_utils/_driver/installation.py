"""The steps of the role driver on one host. Each can be repeated, and goes on where an earlier run was cut off."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypedDict, cast

from ...module_utils._driver.boot_kernel import BootKernel
from ...module_utils._driver.installer import InstallerOutcome, InstallerProgress
from ...module_utils._driver.needs import Needs
from ...module_utils._facts.typed import NotRequired, Untyped
from ...module_utils._host.errors import Refusal
from .._ansible.actions import UnreachableError
from .._fleet.host import Host
from .._fleet.probes import probe_again
from .._fleet.text import listed
from .._fleet.variables import DriverVariables
from .._fleet.waiting import say, wait
from . import obstacles, state
from .package import Package, misfit, verify_on_controller

# A call that is short leaves little to lose with the connection.
_SECONDS_PER_CALL = 20


class NotIdleError(Refusal):
    """The NPUs have not become idle in time."""


class StepResult(TypedDict):
    """What a step has done on its host, as a task's result shows it."""

    changed: bool
    changed_parts: NotRequired[list[str]]
    diff: NotRequired[list[dict[str, str]]]


class Installed(StepResult):
    # The caller must reboot the host.
    reboot: bool


@dataclass
class DriverInstallation:
    # Runs a module on the host, below its root.
    call: Callable[..., Untyped]
    host: Host
    settings: DriverVariables
    packages: Sequence[Package]
    label: str
    check_mode: bool
    # The outcomes of earlier installers, once `idle` has waited for them and for the NPUs.
    _when_idle: dict[str, InstallerOutcome] | None = None

    def _package(self, wanted: str, package: Package | None = None, upload: bool = False, **options: object) -> Untyped:
        about = {"kind": package.kind, "name": package.name, "checksum": package.checksum} if package else {}
        arguments = {"state": wanted, **about, **options}
        return self.call("_driver_package", arguments, upload=package.path if package and upload else None)

    def _read(self, subject: str) -> Any:
        asked = {"timeout": _SECONDS_PER_CALL, "read": subject}
        return self.call("_driver_host", asked)["found"]

    def _wait(self, seconds: int, awaited: Callable[[], str]) -> str:
        def look() -> str:
            try:
                return awaited()
            except UnreachableError as error:
                return f"the host, which is {error}"

        return wait(self.label, seconds, look)

    def _probe(self) -> Host:
        self.host = probe_again(self.host, self.call, self.check_mode)
        return self.host

    def _await_installer(self, ask: Callable[..., Untyped], what: str) -> dict[str, InstallerOutcome]:
        seconds, answers = self.settings["driver_install_timeout"], []

        def look() -> str:
            answers.append(cast(InstallerProgress, ask(timeout=min(_SECONDS_PER_CALL, max(seconds, 1)))))
            return what if answers[-1]["running"] else ""

        if left := self._wait(seconds, look):
            raise Refusal(f"waited {seconds} s (driver_install_timeout) for {left}; no installer was stopped")
        return answers[-1]["outcomes"]

    def earlier_outcomes(self) -> dict[str, InstallerOutcome]:
        return self._await_installer(partial(self._package, "watched"), "the installer of an earlier run")

    def needs(self) -> Needs:
        return cast(Needs, self._read("needs"))

    def is_unfinished(self) -> bool:
        return bool(self._read("unfinished"))

    def _pending(self, outcomes: dict[str, InstallerOutcome]) -> list[Package]:
        installed = {outcome["checksum"] for outcome in outcomes.values() if not outcome["failure"]}
        return [package for package in state.due(self.host, self.packages) if package.checksum not in installed]

    def _require_idle(self) -> None:
        if left := self._wait(self.settings["driver_idle_timeout"], lambda: state.users(self._probe())):
            raise NotIdleError(f"the NPUs are not idle: waited driver_idle_timeout for {left}")

    def _require_no_holders(self, pending: Sequence[Package]) -> None:
        def holders() -> str:
            found: list[str] = self._read("holders")
            return f"{listed(found)} to let go of the NPU device nodes" if found else ""

        if _has_driver(pending) and (left := self._wait(self.settings["driver_idle_timeout"], holders)):
            raise Refusal(f"the driver's installer would fail: waited driver_idle_timeout for {left}")

    def _require_needs(self) -> None:
        """Refuses if the installer lacks space. Its other needs vary between packages, so they only cause a warning."""
        needs = self.needs()
        if needs["space"]:
            raise Refusal(obstacles.lacking({**needs, "system": [], "build": []}, self.settings))
        if lacking := obstacles.lacking(needs, self.settings):
            say(f"{self.label}: the installation may fail, since {lacking}")

    def _require_fitting_firmware(self, pending: Sequence[Package]) -> None:
        """Refuses a driver that does not fit the installed firmware, unless new firmware is still to come."""
        settings = self.settings
        if [package.kind for package in pending] != ["driver"] or settings["driver_allow_firmware_mismatch"]:
            return
        if not self._package("checked", pending[0], timeout=settings["driver_stage_timeout"])["fits_firmware"]:
            raise Refusal(
                f"{pending[0].name} says that the installed firmware does not fit it. Give the firmware that belongs"
                " to it, or allow the pair with driver_allow_firmware_mismatch"
            )

    def _require_boot_kernel(self, pending: Sequence[Package]) -> None:
        # A chip that is not on the bus has other modules.
        if not self.host.npu["pci"]:
            return
        kernel: BootKernel = self._read("kernel")
        will_boot = self.settings["driver_boot_kernel"] or kernel["next"]
        if not will_boot:
            say(f"{self.label}: cannot tell which kernel will boot; to have it checked, set driver_boot_kernel")
        elif cause := obstacles.wrong_kernel(kernel, will_boot, _has_driver(pending)):
            raise Refusal(cause)

    def stage(self, spares: Sequence[Package], missing_consent: str | None) -> StepResult:
        """Copies the due packages and the `spares` to the host, and refuses if their installation would fail."""
        packages, changed = state.due(self.host, self.packages), []
        if not packages:
            return {"changed": False, "diff": []}
        if missing_consent:
            raise Refusal(f"{packages[0].name} may need a reboot; allow it with {missing_consent}")
        is_guarded = _has_driver(packages) and not self.settings["driver_allow_removal"]
        if is_guarded and (loss := obstacles.removing(self._read("removals"), is_allowed=False)):
            raise Refusal(loss)
        self._require_boot_kernel(packages)
        for package in (*packages, *spares):
            if cause := misfit(package, self.host):
                raise Refusal(cause)
            stage = partial(self._package, "staged", package, timeout=self.settings["driver_stage_timeout"])
            if not stage()["staged"]:
                changed.append(package.name)
                verify_on_controller(package)
                if not self.check_mode:
                    stage(url=package.source if package.is_url else None, upload=not package.is_url)
        # After the packages, which may have taken the space.
        if _has_driver(packages):
            self._require_needs()
        if not self.check_mode:
            self._require_fitting_firmware(packages)
        return {"changed": bool(changed), "diff": [{"prepared": f"{name}: staged"} for name in changed]}

    def idle(self) -> None:
        outcomes = self.earlier_outcomes()
        self._require_idle()
        self._require_no_holders(self._pending(outcomes))
        self._when_idle = outcomes

    def install(self, missing_consent: str | None) -> Installed:
        outcomes = self.earlier_outcomes() if self._when_idle is None else self._when_idle
        packages, attempt = self._pending(outcomes), uuid.uuid4().hex
        if not (packages or _owes_reboot(outcomes)):
            return {"changed": False, "reboot": False, "diff": []}
        if missing_consent:
            raise Refusal(f"the installation needs a reboot; allow it with {missing_consent}")
        diff = [
            {"prepared": f"{package.kind}: {state.running(self.host, package.kind)} -> {package.version}"}
            for package in packages
        ]
        self._require_boot_kernel(packages)
        if not self.check_mode:
            if self._when_idle is None:
                self._require_idle()
            for number, package in enumerate(packages):
                self._require_fitting_firmware(packages[number:])
                self._require_no_holders(packages[number:])
                outcomes = self._run_installer(package, attempt)
            if packages and _owes_reboot(outcomes):
                self._require_boot_kernel([])
        parts = [f"{package.kind} {package.version}" for package in packages]
        return {"changed": bool(packages), "changed_parts": parts, "reboot": _owes_reboot(outcomes), "diff": diff}

    def _run_installer(self, package: Package, attempt: str) -> dict[str, InstallerOutcome]:
        say(f"{self.label}: installing {package.name}")
        start = partial(self._package, "started", package, attempt=attempt)
        outcomes = self._await_installer(start, f"the installer of {package.name}")
        outcome = outcomes.get(package.kind)
        if outcome and outcome["failure"]:
            raise Refusal(outcome["failure"])
        if not outcome or outcome["checksum"] != package.checksum:
            raise Refusal(f"another installer ran in place of {package.name}")
        return outcomes

    def verify(self, signs: Sequence[str]) -> bool:
        """Waits for the signs of life, and checks the versions that run. Returns whether it removed a record."""

        def missing(host: Host) -> str:
            lacks_driver = self.packages and not host.npu["devices"]
            return state.missing_signs(host, signs) or ("the driver" if lacks_driver else "")

        if self.check_mode:
            return False
        if _owes_reboot(self.earlier_outcomes()):
            raise Refusal("the host has not rebooted since the installation")
        if left := self._wait(self.settings["driver_return_timeout"], lambda: missing(self._probe())):
            raise Refusal(f"waited driver_return_timeout for {left}")
        wrong = state.due(self.host, self.packages)
        # Without the records, the next run installs again what did not take.
        result = self._package("forgotten")
        if wrong:
            package = wrong[0]
            on_disk = f", with {self.host.npu['installed_driver_version']} on disk" if package.kind == "driver" else ""
            found = state.running(self.host, package.kind)
            raise Refusal(f"the {package.kind} that runs is {found}{on_disk}, and the target is {package.version}")
        return bool(result["changed"])


def _has_driver(packages: Sequence[Package]) -> bool:
    return any(package.kind == "driver" for package in packages)


def _owes_reboot(outcomes: dict[str, InstallerOutcome]) -> bool:
    return any(outcome["reboot"] for outcome in outcomes.values())
