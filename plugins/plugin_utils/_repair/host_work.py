"""What an order does on the host itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ...module_utils._facts.repair import Attempt, Quarantine
from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal, excerpt
from ...module_utils._npu.smi_tool import address_of
from .._converge.apply import Applier
from .._driver.state import missing_signs, users
from .._fleet.host import Host
from .._fleet.probes import probe_again
from .._fleet.variables import DriverVariables
from .._fleet.waiting import say, wait
from .._support.archive import BundleSettings, save_bundle
from .evidence import destroys_evidence, name_bundle, needs_bundle
from .fences import spec_plan
from .remedies import CONVERGE, REBOOT, RESET, RESTORE
from .subject import Order


@dataclass
class HostWork:
    applier: Applier
    settings: DriverVariables
    order: Order

    @property
    def host(self) -> Host:
        return self.applier.host

    def _write(self, name: str, content: object) -> None:
        self.applier.run("_repair_record", {"name": name, "content": content})

    def note(self) -> None:
        """Writes the order's fences and record on the host.

        A fence is written before the CDI spec and removed after it, so a kill leaves only a fence to finish.
        """
        host, record, fences = self.host, self.order.record, self.order.fences
        if host.failure:
            return
        if fences is not None:
            is_lifting = len(fences) < len(host.fences)
            if not is_lifting:
                self._write("fences", {"chips": fences})
            self.applier.apply(spec_plan(host, fences))
            if is_lifting:
                self._write("fences", {"chips": fences})
        if record and record != host.system.get("quarantine"):
            self._write("quarantine", record)

    def keep_evidence(self, settings: BundleSettings, may_go_without: bool) -> str | None:
        """Saves a bundle if one is due, and returns its path. This comes before the drain, which deletes pods' logs."""
        if self.host.failure or not needs_bundle(self.order):
            return None
        say(f"repair, {self.host.name}: support bundle")
        try:
            path = str(save_bundle(self.host, self.applier.call, settings))
        except Refusal as error:
            if destroys_evidence(self.order) and not may_go_without:
                raise Refusal(f"no support bundle was saved ({error}). To go on, set repair_allow_no_bundle") from None
            say(f"repair, {self.host.name}: no support bundle was saved ({error})")
            return None
        name_bundle(self.order, path)
        self._write("quarantine", self.order.record)
        return path

    def _journal(self, outcome: str | None) -> None:
        record, attempt = self._due()
        ended = [one for one in record["journal"] if one["outcome"] is not None]
        self._write("quarantine", {**record, "journal": [*ended, {**attempt, "outcome": outcome}]})

    def _due(self) -> tuple[Quarantine, Attempt]:
        if not (self.order.record and self.order.attempt):
            raise Refusal("no remedy has been planned for it")
        return self.order.record, self.order.attempt

    def _await(self, seconds: int, awaited: Callable[[Host], str]) -> str:
        def look() -> str:
            try:
                self.applier.host = probe_again(self.host, self.applier.call)
            except Refusal as error:
                return f"the probe ({error})"
            return awaited(self.host)

        return wait(f"repair, {self.host.name}", seconds, look)

    def remedy(self) -> bool:
        """Returns whether the host must reboot now. A remedy that fails has still been a try."""
        record, attempt = self._due()
        if left := self._await(self.settings["driver_idle_timeout"], users):
            raise Refusal(f"the NPUs are not idle: waited driver_idle_timeout for {left}")
        self._journal(None)
        say(f"repair, {self.host.name}: {attempt['remedy']}")
        try:
            result = self._apply(attempt)
        except Refusal as error:
            self.finish(str(error))
            return False
        if result.get("busy"):
            # As it was before, so that this is no try.
            self._write("quarantine", record)
            raise Refusal(f"the NPUs are not idle: {result['busy']}")
        if attempt["remedy"] != REBOOT:
            self.finish(None, "unproven" if result.get("unproven") else "done")
        return attempt["remedy"] == REBOOT

    def _apply(self, attempt: Attempt) -> Untyped:
        """Applies the remedy, and returns the module's result. For a reboot, it only checks that the NPUs are idle."""
        settings, remedy = self.host.settings, attempt["remedy"]
        if remedy == CONVERGE:
            self.applier.apply_roles()
            return {}
        options = {
            "reset": self._addresses() if remedy == RESET else [],
            "restore": attempt["chips"] if remedy == RESTORE else [],
            "timeout": max(self.settings["driver_return_timeout"], settings["probe_timeout"]),
            "source": settings["probe_source"],
            "probe_timeout": settings["probe_timeout"],
        }
        return self.applier.run("_npu_remedy", options)

    def _addresses(self) -> list[list[str]]:
        generation, found = self.host.generation, []
        for key in self._due()[1]["chips"]:
            if key not in self.host.chips:
                raise Refusal(f"the driver does not list NPU {key}")
            chip = self.host.chips[key]
            if generation and chip["board_id"] in generation.duo_boards:
                # Its two chips are reset together, through the first.
                chip = {**chip, "chip_id": 0}
            found.append(tuple(map(str, address_of(chip, generation))))
        return list(map(list, dict.fromkeys(found)))

    def finish(self, failure: str | None, success: str = "done") -> None:
        signs, seconds = self._due()[1]["signs_of_life"], self.settings["driver_return_timeout"]
        if signs and not failure and (left := self._await(seconds, lambda host: missing_signs(host, signs))):
            failure = f"waited driver_return_timeout for {left}"
        self._journal(excerpt(failure, 500) if failure else success)
