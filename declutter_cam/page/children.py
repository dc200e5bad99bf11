"""Commands of our own, run beside the call at low priority."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress

import psutil

from declutter_cam.cli.options import PROGRESS_FOR_PARENT
from declutter_cam.errors import DeclutterError

NICER = 10
ENVIRONMENT = {PROGRESS_FOR_PARENT: "1", "PYTHONUTF8": "1"}


class Child:
    """`doing`, `share` and `note` follow the command's progress and its latest announcement."""

    def __init__(self, *arguments: object, **environment: str) -> None:
        self.doing, self.share, self.note = "Starting", 0.0, ""
        self._error = self._last_line = ""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "declutter_cam", *map(str, arguments)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            env=os.environ | ENVIRONMENT | environment,
        )
        with suppress(psutil.Error):  # It may have ended already.
            child = psutil.Process(self._process.pid)
            if sys.platform == "win32":
                child.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
            else:
                child.nice(min(child.nice() + NICER, 19))
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self._process.stderr
        for line in map(str.strip, self._process.stderr):
            if line.startswith('{"doing"'):
                with suppress(ValueError):  # A library may write into the middle of a line.
                    step = json.loads(line)
                    self.note = self.note if step["doing"] == self.doing else ""
                    self.doing, self.share = step["doing"], step["share"]
            elif line.startswith("Error: "):
                self._error = line.removeprefix("Error: ")
            elif line.startswith("Downloading "):
                self.note = line
            elif line:
                self._last_line = line

    def ask(self, line: str) -> str:
        """Send one line, and wait for one in return."""
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):  # If it has ended, `finish` says why.
            print(line, file=self._process.stdin, flush=True)
        return self._process.stdout.readline() or self.finish()

    def finish(self) -> str:
        """Wait for the end, and return what was printed."""
        assert self._process.stdin and self._process.stdout
        with suppress(OSError):
            self._process.stdin.close()
        with self._process:
            printed: str = self._process.stdout.read()
            self._listener.join()
        if self._process.returncode:
            cause = self._last_line or f"exit status {self._process.returncode}"
            raise DeclutterError(
                self._error
                or f"The work stopped ({cause}). Close some programs to free memory, and try again."
            )
        return printed

    def cancel(self) -> None:
        self._process.terminate()
        # Python handles the signal only between calls, and a download or a model can hold one for long.
        killer = threading.Timer(3, self._process.kill)
        killer.daemon = True
        killer.start()
