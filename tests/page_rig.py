"""A real session and its page, with a recorder where the virtual camera would be."""

import shutil
import threading
from contextlib import closing, contextmanager
from unittest.mock import patch
from urllib.parse import parse_qsl, urlsplit

import httpx
from playwright.sync_api import sync_playwright

from declutter_cam.cli.running import remembered_session
from declutter_cam.devices import outlet
from tests.conftest import eventually


class Call:
    """`frames` holds what `judge` made of each frame that the call got."""

    name = device = "Declutter Cam"

    def __init__(self, judge):
        self.frames, self._judge = [], judge

    def send(self, frame):
        self.latest = frame
        self.frames.append(self._judge(frame))

    def sees(self, condition):
        """Wait for a new frame for which `condition` is true, or which was judged to be `condition`."""
        start = len(self.frames)
        if callable(condition):
            eventually(lambda: len(self.frames) > start and condition(self.latest))
        else:
            eventually(lambda: condition in self.frames[start:])

    def do(self, action, **fields):
        reply = self.http.post(f"/do/{action}", json=fields)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def refusal(self, action, **fields):
        reply = self.http.post(f"/do/{action}", json=fields)
        assert reply.status_code == 400
        return reply.json()["error"]

    def state(self):
        return self.http.get("/state").json()

    def close(self):
        pass


def client(address):
    parts = urlsplit(address)
    token = dict(parse_qsl(parts.query))

    def sign(request):
        request.url = request.url.copy_merge_params(token)

    return httpx.Client(
        base_url=f"http://{parts.netloc}", event_hooks={"request": [sign]}, timeout=120, trust_env=False
    )


@contextmanager
def calling(source, judge=lambda _: None, size=None, at_login=False):
    call = Call(judge)
    stand_ins = {"VirtualCamera": lambda *_: call, "find_device": lambda _: None, "SEES_VIEWERS": False}
    with (
        patch.multiple(outlet, **stand_ins),
        closing(remembered_session(source and str(source), size, None, at_login)) as call.session,
    ):
        call.address = call.session.page_address()
        loop = threading.Thread(target=call.session.run)
        loop.start()
        try:
            with client(call.address) as call.http:
                yield call
        finally:
            call.session.stop()
            loop.join()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
