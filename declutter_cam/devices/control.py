"""How other commands reach a running filter: to pause it, find its page, or borrow its camera.

The channel is a local socket or pipe with a key that only the user can read. It carries plain bytes.
"""

import json
import queue
import secrets
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import TYPE_CHECKING

from declutter_cam.errors import DeclutterError
from declutter_cam.files import data_folder, replacing

if TYPE_CHECKING:  # `hide` must be instant, and pixels take most of a second to import.
    from declutter_cam.frame import Frame

SIZE = struct.Struct("<II")
REFUSAL = b"Error: "
LEND_SECONDS = 3.0
"""How long the camera stays awake after a frame was asked for."""


def _card() -> Path:
    return data_folder() / "running.json"


class Control:
    """The running filter's end. `source` names what it reads; `services` answer further requests."""

    def __init__(self, source: str, services: dict[str, Callable[[], str | None]] | None = None) -> None:
        self.paused = False
        self._services = {"source": lambda: source, **(services or {})}
        self._lending_until = 0.0
        self._asked, self._frames = threading.Event(), queue.SimpleQueue["Frame"]()
        key = secrets.token_hex()
        self._listener = Listener(authkey=key.encode())
        self._card = json.dumps({"address": self._listener.address, "key": key})
        with replacing(_card(), private=True) as scratch:
            scratch.write_text(self._card)
        self._closed = False
        threading.Thread(target=self._serve, daemon=True).start()

    @property
    def lending(self) -> bool:
        return time.monotonic() < self._lending_until

    def offer(self, frame: "Frame") -> None:
        if self._asked.is_set():
            self._asked.clear()
            self._frames.put(frame)

    def _serve(self) -> None:
        while not self._closed:
            with suppress(OSError, EOFError, AuthenticationError), self._listener.accept() as connection:
                connection.send_bytes(self._answer(connection.recv_bytes(16)))

    def _answer(self, request: bytes) -> bytes:
        if service := self._services.get(request.decode(errors="replace")):
            try:
                return (service() or "").encode(errors="replace")
            except DeclutterError as error:
                return REFUSAL + str(error).encode(errors="replace")
        if request in (b"pause", b"resume"):
            self.paused = request == b"pause"
        elif request == b"frame" and not self.paused:
            self._lending_until = time.monotonic() + LEND_SECONDS
            self._frames = queue.SimpleQueue()
            self._asked.set()
            with suppress(queue.Empty):
                frame = self._frames.get(timeout=LEND_SECONDS)
                return SIZE.pack(*frame.size) + frame.data.tobytes()
        return b"paused" if self.paused else b""

    def close(self) -> None:
        self._closed = True
        self._listener.close()
        with suppress(OSError):
            if _card().read_text() == self._card:  # A filter started later may have taken it over.
                _card().unlink()


class RunningFilter:
    """The other end. It is also a `Feed` of the camera's unfiltered frames."""

    def __init__(self) -> None:
        """Raises `DeclutterError` if no filter is running."""
        try:
            self._card = json.loads(_card().read_text())
        except (OSError, ValueError) as error:
            raise self._absent() from error
        self.name, self.size = self.ask("source").decode(), (0, 0)

    @staticmethod
    def _absent() -> DeclutterError:
        return DeclutterError("No filter is running. Start one with `declutter-cam` or `declutter-cam run`.")

    def ask(self, request: str) -> bytes:
        try:
            with Client(self._card["address"], authkey=self._card["key"].encode()) as connection:
                connection.send_bytes(request.encode())
                answer = connection.recv_bytes()
        except (OSError, EOFError, AuthenticationError) as error:
            raise self._absent() from error
        if answer.startswith(REFUSAL):
            raise DeclutterError(answer.removeprefix(REFUSAL).decode())
        return answer

    def read(self, timeout: float) -> "Frame | None":
        import numpy as np

        from declutter_cam.frame import Frame

        deadline = time.monotonic() + timeout
        while not (answer := self.ask("frame")):
            if time.monotonic() > deadline:
                return None
        if answer == b"paused":
            raise DeclutterError("The running filter is paused. Run `declutter-cam resume` first.")
        self.size = SIZE.unpack_from(answer)
        return Frame(self.size, np.frombuffer(answer, np.uint8, offset=SIZE.size).copy())

    def release(self) -> None:
        """The filter lets go of the camera by itself."""
