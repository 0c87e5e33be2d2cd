"""The steps of the role driver on one host. Each can be repeated, and goes on where an earlier run was cut off."""

from __future__ import annotations

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from ...module_utils._host.errors import Facts, Refusal
from .._fleet.core import UnreachableError
from .._fleet.host import Host
from .._fleet.remote import probe_question
from .._fleet.text import listed
from .._fleet.waiting import say, wait
from . import state
from .package import Package, misfit, verify_on_controller

# A call that is short leaves little to lose with the connection.
_SECONDS_PER_CALL = 20


@dataclass
class Steps:
    # HostAction.call, with the task's variables.
    call: Callable[..., Facts]
    host: Host
    packages: Sequence[Package]
    label: str
    check_mode: bool

    def _package(self, wanted: str, package: Package | None = None, upload: bool = False, **options: object) -> Facts:
        about = {"kind": package.kind, "name": package.name, "checksum": package.checksum} if package else {}
        arguments = {"root": self.host.settings["npufleet_root"], "state": wanted, **about, **options}
        return self.call("driver_package", arguments, upload=package.path if package and upload else None)

    def _await_facts(self, limit: str, awaited: Callable[[Host], str]) -> str:
        def look() -> str:
            try:
                facts = self.call("node_facts", probe_question(self.host.settings, self.check_mode))["ansible_facts"]
            except UnreachableError as error:
                return f"the host, which is {error}"
            self.host = Host.from_record(self.host.name, {"facts": facts}, self.host.settings)
            return awaited(self.host)

        return wait(self.label, self.host.settings[limit], look)

    def _await_installer(self, ask: Callable[..., Facts], what: str) -> Facts:
        answer: Facts = {}

        def look() -> str:
            try:
                answer.update(ask(timeout=min(_SECONDS_PER_CALL, max(seconds, 1))))
            except UnreachableError as error:
                return f"the host, which is {error}"
            return what if answer["running"] else ""

        seconds = self.host.settings["driver_install_timeout"]
        if left := wait(self.label, seconds, look):
            raise Refusal(f"waited {seconds} s (driver_install_timeout) for {left}; no installer was stopped")
        return dict(answer["outcomes"])

    def _earlier_outcomes(self) -> Facts:
        return self._await_installer(partial(self._package, "watched"), "the installer of an earlier run")

    def _require_idle(self) -> None:
        if left := self._await_facts("driver_idle_timeout", state.users):
            raise Refusal(f"the NPUs are not idle: waited driver_idle_timeout for {left}")

    def stage(self, spares: Sequence[Package], missing_consent: str | None) -> Facts:
        packages, changed = state.due(self.host, self.packages), []
        if packages and missing_consent:
            raise Refusal(f"{packages[0].name} may need a reboot; allow it with {missing_consent}")
        for package in (*packages, *(spares if packages else ())):
            if cause := misfit(package, self.host):
                raise Refusal(cause)
            stage = partial(self._package, "staged", package, timeout=self.host.settings["driver_stage_timeout"])
            if not stage()["staged"]:
                changed.append(package.name)
                verify_on_controller(package)
                if not self.check_mode:
                    stage(url=package.source if package.is_url else None, upload=not package.is_url)
        return {"changed": bool(changed), "diff": [{"prepared": f"{name}: staged"} for name in changed]}

    def idle(self) -> Facts:
        self._earlier_outcomes()
        self._require_idle()
        return {}

    def install(self, missing_consent: str | None) -> Facts:
        outcomes, attempt = self._earlier_outcomes(), uuid.uuid4().hex
        installed = {outcome["checksum"] for outcome in outcomes.values() if not outcome["failure"]}
        packages = [package for package in state.due(self.host, self.packages) if package.checksum not in installed]
        if (packages or _owes_reboot(outcomes)) and missing_consent:
            raise Refusal(f"the installation needs a reboot; allow it with {missing_consent}")
        diff = [
            {"prepared": f"{package.kind}: {state.running(self.host, package.kind)} -> {package.version}"}
            for package in packages
        ]
        if (packages or _owes_reboot(outcomes)) and not self.check_mode:
            self._require_idle()
        for package in () if self.check_mode else packages:
            say(f"{self.label}: installing {package.name}")
            start = partial(self._package, "started", package, attempt=attempt)
            outcomes = self._await_installer(start, f"the installer of {package.name}")
            outcome = outcomes.get(package.kind, {})
            if outcome.get("checksum") != package.checksum or outcome["failure"]:
                raise Refusal(outcome.get("failure") or f"another installer ran in place of {package.name}")
        return {"changed": bool(packages), "reboot": _owes_reboot(outcomes), "diff": diff}

    def verify(self, signs: Sequence[str]) -> Facts:
        def missing(host: Host) -> str:
            alive = state.signs_of_life(host)
            absent = [sign for sign in signs if sign not in alive]
            return listed(absent, 4) if absent else "" if host.npu["devices"] or not self.packages else "the driver"

        if self.check_mode:
            return {}
        if _owes_reboot(self._earlier_outcomes()):
            raise Refusal("the host has not rebooted since the installation")
        if left := self._await_facts("driver_return_timeout", missing):
            raise Refusal(f"waited driver_return_timeout for {left}")
        wrong = state.due(self.host, self.packages)
        # Without the records, the next run installs again what did not take.
        result = self._package("forgotten")
        for package in wrong:
            on_disk = f", with {self.host.npu['installed_driver_version']} on disk" * (package.kind == "driver")
            found = state.running(self.host, package.kind)
            raise Refusal(f"the {package.kind} that runs is {found}{on_disk}, and the target is {package.version}")
        return {"changed": result["changed"]}


def _owes_reboot(outcomes: Facts) -> bool:
    return any(outcome["reboot"] for outcome in outcomes.values())
