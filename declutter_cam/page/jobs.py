"""Slow work that the page asks for: one piece at a time, with progress, in a scratch folder."""

import logging
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from declutter_cam.errors import DeclutterError
from declutter_cam.page.children import Child

log = logging.getLogger(__name__)

Kind = Literal["calibrate", "outline", "generate", "suggest"]


class Job:
    """Runs `work` on a thread. What it returns becomes `result`; what it raises, `error`."""

    def __init__(self, number: int, kind: Kind, work: Callable[["Job", Path], Any]) -> None:
        self.number, self.kind = number, kind
        self.status: Literal["running", "done", "failed", "cancelled"] = "running"
        self._result: Any = None
        self._error, self._cancelled = "", False
        self._child: Child | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    def _run(self, work: Callable[["Job", Path], Any]) -> None:
        try:
            with tempfile.TemporaryDirectory(prefix="declutter-cam-") as scratch:
                self._result = work(self, Path(scratch))
            self.status = "done"
        except Exception as error:
            if not isinstance(error, DeclutterError):
                log.exception("The page's %s job failed.", self.kind)
            self._error, self.status = str(error), "cancelled" if self._cancelled else "failed"

    def command(self, *arguments: object) -> str:
        """Run one of our commands to its end, and return what it printed."""
        self._child = Child(*arguments)
        if self._cancelled:
            self._child.cancel()
        return self._child.finish()

    def cancel(self) -> None:
        self._cancelled = True
        if self._child:
            self._child.cancel()
        self._thread.join()

    def describe(self) -> dict[str, Any]:
        child = self._child
        return {
            "number": self.number,
            "kind": self.kind,
            "status": self.status,
            "doing": child.doing if child else "Starting",
            "share": child.share if child else 0,
            "note": child.note if child else "",
            "error": self._error,
            "result": self._result,
        }
