"""The live loop with misbehaving stand-ins for the camera. tests/guest has the real devices."""

import sys
import threading
import time
from contextlib import closing, contextmanager
from unittest.mock import patch

import numpy as np
import pytest

from declutter_cam import DeclutterError, Filter, Frame
from declutter_cam.devices import discovery, feeds, viewers
from declutter_cam.devices.control import Control, RunningFilter
from declutter_cam.devices.discovery import CameraId
from declutter_cam.devices.loop import Loop
from declutter_cam.profile import store
from declutter_cam.profile.watch import ProfileWatch
from tests.conftest import cli, eventually
from tests.test_live import POSTER, seated

WEBCAM = CameraId(2, "Desk Webcam", "/dev/video2")
PICTURE = seated()


def kind_of(frame):
    poster = frame.to_rgb()[POSTER].astype(int)
    if np.abs(poster - PICTURE[POSTER]).mean() < 10:
        return "bare"
    if poster.mean() < 60:
        return "placeholder"
    return "blurred" if poster.std((0, 1)).max() > 8 else "edited"


class Rig:
    """A camera whose `state` the test sets, and a sink that notes what each frame shows."""

    size = (960, 540)

    def __init__(self):
        self.state, self.open, self.watched, self.shown = "working", 0, True, []

    def capture(self, *_):
        if self.state in ("busy", "unplugged"):
            raise DeclutterError("It is busy.")
        self.open += 1
        return self

    def read(self):
        time.sleep(0.03)
        while self.state == "stalled":
            time.sleep(0.03)
        return None if self.state == "unplugged" else PICTURE[..., ::-1].copy()

    def close(self):
        self.open -= 1

    def send(self, frame):
        self.shown.append(kind_of(frame))

    def shows(self, kind):
        seen = len(self.shown)
        eventually(lambda: kind in self.shown[seen:])


@contextmanager
def running(rig):
    watch, stop = ProfileWatch(None), threading.Event()
    with patch.object(feeds, "Capture", rig.capture), patch.object(feeds, "cameras", lambda: [WEBCAM]):
        feed = feeds.CameraFeed(WEBCAM, rig.size, patient=True)
        with closing(Control(feed.name)) as control:
            loop = Loop(feed, Filter(watch.profiles), rig, watch, control, lambda: rig.watched)
            thread = threading.Thread(target=loop.run, args=(stop.is_set,))
            thread.start()
            try:
                yield
            finally:
                stop.set()
                thread.join()
    assert "bare" not in rig.shown and rig.shown[0] == rig.shown[-1] == "placeholder"
    eventually(lambda: rig.open == 0)


@pytest.fixture
def rig(example):
    store.save(example, store.locate("a"))
    return Rig()


def test_it_recovers_from_a_busy_stalled_and_unplugged_camera(rig):
    rig.state = "busy"
    with running(rig):
        for fault in ("busy", "stalled", "unplugged"):
            rig.state = fault
            rig.shows("placeholder")
            rig.state = "working"
            rig.shows("edited")


def test_the_camera_is_released_when_unwatched_or_paused(rig):
    with running(rig):
        rig.shows("edited")
        rig.watched = False
        eventually(lambda: rig.open == 0)
        rig.shows("placeholder")
        assert np.array_equal(RunningFilter().read(30).data, Frame.from_rgb(PICTURE).data)
        rig.watched = True
        cli("pause")
        eventually(lambda: rig.open == 0)
        cli("calibrate", fails="paused")
        cli("resume")
        rig.shows("edited")


def test_profiles_replaced_while_running_never_bare_the_room(rig, example, caplog):
    with running(rig):
        rig.shows("edited")
        store.locate("a").write_text("damaged")
        eventually(lambda: "damaged" in caplog.text)
        rig.shows("edited")
        store.locate("a").unlink()
        rig.shows("blurred")
        store.save(example, store.locate("b"))
        rig.shows("edited")


def test_the_call_keeps_getting_frames_while_one_takes_long(rig):
    with running(rig):
        rig.shows("edited")
        freed, stuck = threading.Event(), threading.Event()
        with patch("declutter_cam.live.filter.paste_speaker", lambda *_: (stuck.set(), freed.wait(200))):
            stuck.wait(120)
            rig.shows("placeholder")
            freed.set()
        rig.shows("edited")


def test_choosing_a_camera():
    found = [CameraId(0, "OBS Virtual Camera", ""), CameraId(1, "Phone", "/dev/video1"), WEBCAM]
    with (
        patch.object(discovery, "cameras", lambda: found),
        patch.object(discovery, "loopbacks", lambda: {"/dev/video1": "Phone"}),
    ):
        assert {discovery.find_camera(source) for source in (None, "2", "desk", "cam")} == {WEBCAM}
        assert discovery.find_camera("phone").index == 1
        with pytest.raises(DeclutterError, match="virtual camera"):
            discovery.find_camera("0")


@pytest.mark.skipif(sys.platform != "linux", reason="uses inotify")
def test_viewers_are_counted_and_probes_are_not(tmp_path):
    (device := tmp_path / "video").touch()
    with closing(viewers.Viewers(str(device))) as watch:
        for _ in range(50):
            device.open().close()
        assert not watch.present()
        with device.open():
            with device.open(), device.open():
                eventually(watch.present)
            watch.present()
            time.sleep(viewers.LINGER_SECONDS + 0.1)
            assert watch.present()
        eventually(lambda: not watch.present())
