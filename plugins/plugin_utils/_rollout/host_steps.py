"""What each step of a turn does on the host itself."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import Before, Step
from .._driver.installation import DriverInstallation, StepResult
from .._driver.package import Package
from .._fleet.host import Host
from .._fleet.probes import probe_options
from .._fleet.variables import DriverVariables
from .drains.catalogue import DRAINS
from .journal import next_step
from .survey import unfitness
from .targets import Target
from .turn import Call, Turn


@dataclass
class HostSteps:
    turn: Turn
    host: Host
    settings: DriverVariables
    target: Target
    call: Call
    reboot: Callable[[], None]

    def take(self, step: Step) -> StepResult:
        """Takes the step only if it is the host's next, so that every host of a wave can run the same tasks."""
        turn = self.turn
        if turn.has_stopped:
            return {"changed": False}
        if turn.failure:
            raise Refusal(turn.failure)
        if step is Step.STAGE:
            return self._begin()
        if step is not self._next():
            return {"changed": False}
        if step is Step.INSTALL:
            return self._install()
        if step is Step.CONVERGE and self.target.packages:
            self._driver(self.target.packages).verify(self._before["signs_of_life"])
        turn.note(step, self.host, self.call)
        if step is Step.SOAK:
            time.sleep(max(turn.soak_ends - time.monotonic(), 0))
        return {"changed": True}

    def _next(self) -> Step:
        return next_step(self.turn.journal, self.turn.heading["roll"]["id"], self.host, self.target)

    def _begin(self) -> StepResult:
        if cause := unfitness(self.host, self.target, self.turn.generation, self.turn.is_resumed):
            raise Refusal(cause)
        self.turn.note(self._next(), self.host, self.call)
        if self.turn.step is not Step.STAGE:
            return {"changed": True}
        staged = self._driver(self.target.packages).stage(self._spares, self._missing_consent)
        self.turn.note(self._next(), self.host, self.call)
        return {**staged, "changed": True}

    def _install(self) -> StepResult:
        driver = self._driver(self.target.packages)
        try:
            driver.idle()
        except Refusal as error:
            raise Refusal(f"{error}{DRAINS[self.turn.settings['rollout_drain'] or 'none'].idle_advice}") from None
        self.turn.note(Step.INSTALL, self.host, self.call)
        return self._install_packages(driver) if self.target.packages else {"changed": False}

    def _install_packages(self, driver: DriverInstallation) -> StepResult:
        installed = driver.install(self._missing_consent)
        if installed["reboot"]:
            self.reboot()
        return installed

    def fail(self, reason: str) -> bool:
        """Notes a failure, and returns whether to roll back. A second failure is that of the rollback."""
        turn = self.turn
        is_changing = turn.step in (Step.INSTALL, Step.CONVERGE)
        rolls_back = turn.settings["rollout_rollback"] and is_changing and not turn.has_stopped
        if turn.has_stopped:
            turn.rollback = f"the rollback failed: {reason}"
        with suppress(Refusal):
            turn.note_failure(turn.failure or reason, self.call, is_over=not rolls_back)
        return rolls_back

    def roll_back(self) -> None:
        """Puts back the previous driver, the ports' settings and the files."""
        driver = self._driver(self._spares)
        if self._spares:
            driver.stage([], self._missing_consent)
            self._install_packages(driver)
            driver.verify(self._before["signs_of_life"])
        driver.idle()
        if self._before["ports"]:
            probing = probe_options(self.host.settings)
            options = {name: probing[name] for name in ("source", "timeout", "concurrency")}
            self.call("hccn", {**options, "ports": self._before["ports"]})
        self.call("_rollout_journal", {"restore": True})
        has_firmware = any(package.kind == "firmware" for package in self.target.packages)
        self.turn.rollback = "rolled back, except for the firmware" if has_firmware else "rolled back"
        with suppress(Refusal):
            self.turn.note_failure(self.turn.failure or "", self.call)

    def _driver(self, packages: Sequence[Package]) -> DriverInstallation:
        if self.host.failure:
            raise Refusal(self.host.failure)
        return DriverInstallation(
            self.call, self.host, self.settings, packages, f"{self.turn.label}, {self.turn.name}", check_mode=False
        )

    @property
    def _before(self) -> Before:
        if self.turn.journal is None:
            raise Refusal("its turn has not begun")
        return self.turn.journal["before"]

    @property
    def _spares(self) -> list[Package]:
        """The package of the driver to roll back to, if the roll needs one."""
        wanted = self.turn.settings["rollout_rollback"] and any(one.kind == "driver" for one in self.target.packages)
        spare = self.target.way_back(self._before["versions"]["driver"]) if wanted else None
        return [spare] if spare else []

    @property
    def _missing_consent(self) -> str | None:
        return None if self.turn.settings["rollout_allow_reboot"] else "rollout_allow_reboot"
