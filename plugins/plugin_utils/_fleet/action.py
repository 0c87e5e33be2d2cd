"""The base of our actions, and the one place where an error on the controller fails a task."""

from __future__ import annotations

import gc
import traceback
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._facts.typed import Untyped
from ...module_utils._host.errors import Refusal, our_bug
from .._ansible.actions import ALWAYS_SHOWN
from .play import Play


class Action(Play):
    def work(self) -> Mapping[str, object]:
        raise NotImplementedError

    def run(self, tmp: Any = None, task_vars: Untyped | None = None) -> Untyped:
        """Returns the task's result. Its `notes` are lines for the operator, which are shown without -v."""
        self.start(task_vars or {})
        # The worker ends with this task, and the collector would keep walking a fleet's facts and copying their pages.
        gc.set_threshold(1_000_000)
        try:
            result = {"changed": False, **self.work()}
        except Refusal as error:
            result = {"changed": False, "failed": True, "msg": str(error)}
        except AnsibleError:
            raise
        except Exception as error:  # noqa: BLE001
            result = {"changed": False, "failed": True, "msg": our_bug(error), "exception": traceback.format_exc()}
        finally:
            self.clean_up()
        if not self.wants_diff:
            result.pop("diff", None)
        if not result.get("notes"):
            return result
        return {**{key: value for key, value in result.items() if value != []}, **ALWAYS_SHOWN}
