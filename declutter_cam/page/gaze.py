"""Heat maps and the share of gaze on the speaker, predicted in a child process.

A prediction costs as much as a hundred frames, so one is made only when the picture has changed.
"""

import base64
import json
import queue
import threading
import time
from contextlib import suppress
from typing import Any

import cv2

from declutter_cam.arrays import Array
from declutter_cam.errors import DeclutterError
from declutter_cam.page.children import Child
from declutter_cam.page.pictures import fitting
from declutter_cam.session import Session

SETTLE_SECONDS = 1.0
FOLLOW_SECONDS = 30.0
"""How often a heat map on show catches up with a speaker who has moved."""
LINGER_SECONDS = 90.0
"""How long the model stays in memory after its last use."""


def _text(pixels: Array) -> str:
    return base64.b64encode(cv2.imencode(".png", pixels)[1].tobytes()).decode()


class Gaze:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._requests = queue.SimpleQueue[object]()
        self._child: Child | None = None
        self._view: object = None
        self._measured: object = None
        self._changed_at = self._measured_at = 0.0
        self._busy, self._error, self._count = False, "", 0
        self._answer: dict[str, Any] = {}
        threading.Thread(target=self._work, daemon=True).start()

    def tend(self, *, allowed: bool, heat_shown: bool) -> dict[str, Any]:
        """Start a prediction if one is due and `allowed`, and describe the last one."""
        live, now = self._session.filter, time.monotonic()
        view = (live.choices, live.state, self._session.feed.name)
        if view != self._view:
            self._view, self._changed_at = view, now
        due = view != self._measured or (heat_shown and now - self._measured_at > FOLLOW_SECONDS)
        settled = now - self._changed_at > SETTLE_SECONDS and live.state in ("matched", "unmatched")
        if allowed and due and settled and not self._busy and self._session.monitor.latest:
            self._busy = True
            self._requests.put(view)
        child = self._child
        return {
            "count": self._count,
            "shares": {side: each["share"] for side, each in self._answer.items()},
            "current": view == self._measured,
            "busy": self._busy,
            "note": self._error or (child.note if child and not self._answer else ""),
        }

    def heat(self, side: str) -> bytes:
        return base64.b64decode(self._answer[side]["heat"])

    def _work(self) -> None:
        while True:
            try:
                view = self._requests.get(timeout=LINGER_SECONDS if self._child else None)
            except queue.Empty:
                self._dismiss()
                continue
            if view is None:
                return
            try:
                if latest := self._session.monitor.latest:
                    before, after = (_text(fitting(frame.to_rgb(bgr=True), 640)) for frame in latest)
                    speaker = _text(self._session.filter.matte.cover)
                    self._child = self._child or Child("gaze", OMP_NUM_THREADS="1")
                    reply = self._child.ask(
                        json.dumps({"before": before, "after": after, "speaker": speaker})
                    )
                    self._answer, self._error, self._measured = json.loads(reply), "", view
                    self._count += 1
            except (DeclutterError, ValueError) as error:
                self._child, self._answer, self._error, self._measured = None, {}, str(error), view
            self._measured_at, self._busy = time.monotonic(), False

    def _dismiss(self) -> None:
        child, self._child = self._child, None
        with suppress(DeclutterError):
            if child:
                child.finish()

    def close(self) -> None:
        self._requests.put(None)
        if child := self._child:
            child.cancel()
