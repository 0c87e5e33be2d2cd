"""What each step of a turn does on the host itself."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ...module_utils._host.errors import Refusal
from ...module_utils._rollout.journal import Before, Step
from .._driver.installation import DriverInstallation, NotIdleError, StepResult
from .._driver.package import Package
from .._fleet.host import Host
from .._fleet.probes import probe_options
from .._fleet.variables import DriverVariables
from .drains.catalogue import DRAINS
from .drains.scheduler import Occupation
from .journal import next_step
from .survey import processes_of, unfitness
from .targets import Target
from .turn import Call, Turn

# How Ansible ends a task at its timeout, before and since ansible-core 2.19.
_TASK_TIMEOUT = re.compile(r"failed to execute in the expected time frame|Timed out after [0-9]+ second")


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
        if turn.busy:
            if turn.is_deferred and step is Step.DONE:
                turn.note_deferral(self.call)
            return {"changed": False}
        if step is Step.STAGE:
            # A host that is still draining has begun in an earlier wave.
            return {"changed": False} if turn.step else self._begin()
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
        turn = self.turn
        if cause := unfitness(self.host, self.target, turn.generation, turn.is_resumed):
            raise Refusal(cause)
        if turn.is_resumed:
            turn.is_untouched = turn.is_untouched and not unfitness(self.host, self.target, turn.generation, False)
        elif turn.is_quick and turn.is_untouched and (processes := processes_of(self.host)):
            turn.give_way(str(Occupation(processes)))
            return {"changed": False}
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
            if isinstance(error, NotIdleError) and self.turn.is_untouched and processes_of(driver.host):
                self.turn.give_way(str(error), has_timed_out=True)
                return {"changed": False}
            raise Refusal(f"{error}{DRAINS[self.turn.settings['rollout_drain'] or 'none'].idle_advice}") from None
        self.turn.is_untouched = False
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
        is_draining = turn.settings["rollout_drain"] == "tasks" and turn.step is Step.DRAIN
        if is_draining and turn.is_untouched and not (turn.busy or turn.is_prepared) and _TASK_TIMEOUT.search(reason):
            turn.give_way(f"rollout_drain_tasks did not end within {turn.drain_seconds} s", has_timed_out=True)
            return False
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
