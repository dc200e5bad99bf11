"""The page's server: who gets in, what each action does to the call, and what is remembered."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager
from unittest.mock import patch
from urllib.parse import urlsplit

import httpx
import numpy as np
import psutil
import pytest
from PIL import Image

from declutter_cam import Frame
from declutter_cam.devices import discovery, feeds
from declutter_cam.devices.discovery import CameraId
from declutter_cam.profile import store
from declutter_cam.settings import load_settings
from tests.conftest import cli, eventually
from tests.page_rig import calling, client
from tests.test_live import POSTER, poster_number
from tests.test_loop import WEBCAM, Rig, kind_of

pytestmark = pytest.mark.usefixtures("no_predictions")


@pytest.fixture
def call(still, example):
    store.save(example, store.locate("study"))
    with calling(still, kind_of) as call:
        call.sees("edited")
        yield call


def picture_file(tmp_path, colour):
    Image.new("RGB", (64, 36), colour).save(tmp_path / "a.png")
    return (tmp_path / "a.png").read_bytes()


def is_green(frame):
    return np.abs(frame.to_rgb()[POSTER] - np.array([0, 200, 0])).mean() < 3


def test_only_the_page_itself_gets_in(call):
    origin, token = call.address.split("/?token=")
    with httpx.Client(base_url=origin, trust_env=False) as stranger:
        for path in ("/", "/state", "/frame", "/setup", "/picture/room", "/do/quit", "/upload"):
            for query in ({}, {"token": ""}, {"token": token[:-1]}, {"token": "é"}):
                assert stranger.get(path, params=query).status_code == 403
                assert stranger.post(path, params=query, json={}).status_code == 403
        assert stranger.get("/static/%2e%2e/server.py").status_code == 404
    for headers in ({"Host": "example.test"}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
        assert call.http.post("/do/pause", json={"on": True}, headers=headers).status_code == 403
    reply = call.http.get("/state", headers={"Origin": origin})
    assert not reply.json()["paused"] and "set-cookie" not in reply.headers
    assert reply.headers["cache-control"] == "no-store"


def test_bad_requests_change_nothing(call):
    before = store.locate("study").read_bytes()
    assert "less than or equal to 1" in call.refusal("blur", room="study", value=2)
    assert "no region 99" in call.refusal("edit", room="study", region=99, operator=None)
    assert "not an operator" in call.refusal("edit", room="study", region=1, operator="melt")
    assert "no longer a profile" in call.refusal("delete_room", room=str(store.locate("study")))
    assert "no longer a background" in call.refusal("background", room="study", name="../settings.json")
    assert "nothing to undo" in call.refusal("undo")
    assert "prompt" in call.refusal("generate", prompt=" ")
    for name in ("../out", "/tmp/out.dcam", "out.dcam", ""):
        assert "cannot name" in call.refusal("rename_room", room="study", name=name)
    for body in (b"", b"[]", b"{", b'{"self": 1}', b'{"on": true, "more": 1}'):
        assert call.http.post("/do/pause", content=body).status_code == 400
    assert call.http.post("/do/perform", json={}).status_code == 404
    assert call.http.get("/picture/object?room=study&region=1&operator=melt").status_code == 404
    assert "notes.mp4" in call.http.post("/upload?name=notes.mp4", content=b"text").json()["error"]
    assert store.locate("study").read_bytes() == before and not call.state()["backgrounds"]


def test_requests_are_capped(still):
    with patch.object(store, "MAX_BACKGROUND_BYTES", 2**18), calling(still) as call:
        assert call.http.post("/do/pause", content=b" " * 2**17).status_code == 413
        assert call.http.post("/upload", content=b" " * 2**17).status_code == 400
        for body in (b" " * (2**18 + 1), iter([b" " * 2**17] * 3)):  # With its length declared, and without.
            assert call.http.post("/upload", content=body).status_code == 413


def test_a_tab_that_stops_reading_does_not_stall_the_call(call):
    parts = urlsplit(call.address)
    with socket.create_connection((parts.hostname, parts.port)) as tab:
        tab.sendall(f"GET /frame?before&{parts.query} HTTP/1.1\r\nHost: {parts.netloc}\r\n\r\n".encode() * 50)
        start = len(call.frames)
        eventually(lambda: len(call.frames) > start + 30)
        content = call.http.get("/frame?before").content
    frames = [Frame((960, 540), part) for part in np.frombuffer(content, np.uint8, offset=8).reshape(2, -1)]
    assert [kind_of(frame) for frame in frames] == ["edited", "bare"]


def test_changes_to_other_things_never_disturb_an_edit(call, example):
    start, other = len(call.frames), poster_number(example) % len(example.regions) + 1
    for action, fields in (
        ("edit", {"room": "study", "region": other, "operator": None}),
        ("undo", {}),
        ("strength", {"room": "study", "region": other, "value": 0.5, "moving": True}),
        ("choose_room", {"room": "study"}),
        ("rename_room", {"room": "study", "name": "Büro & 1"}),
        ("choose_room", {"room": None}),
        ("rename_room", {"room": "Büro & 1", "name": "study"}),
    ):
        call.do(action, **fields)
        call.sees("edited")
    assert set(call.frames[start:]) == {"edited"}


def test_everything_can_be_undone_and_redone(call, example, tmp_path):
    call.do("edit", room="study", region=poster_number(example), operator=None)
    call.sees("bare")
    for value in (0.3, 0.4, 0.5):
        with patch("declutter_cam.page.history.MERGE_SECONDS", np.inf):
            call.do("blur", room="study", value=value)
    call.http.post("/upload?name=../Gärten:1.PNG", content=picture_file(tmp_path, (0, 200, 0)))
    call.sees(is_green)
    call.do("delete_background", name="Gärten 1.PNG")
    assert call.http.get("/picture/backdrop").headers["content-type"] == "image/jpeg"
    call.do("choose_room", room="study")
    assert call.do("delete_room", room="study")["rooms"] == []
    call.sees("blurred")
    call.do("undo")
    call.sees(is_green)
    states = [call.do("undo") for _ in range(5)]
    assert states[1]["backgrounds"] and states[2]["blur"] == 0.5 and states[3]["blur"] == 0
    assert states[4]["history"]["undo"] is None
    call.sees("edited")
    call.do("redo")
    call.sees("bare")
    assert store.load_profile("study").regions[poster_number(example) - 1].kept


def test_choices_hold_from_the_first_frame_of_the_next_run(still, example):
    for name in ("a", "b"):
        store.save(example, store.locate(name))
    with calling(still) as call:
        call.do("edit", room="a", region=poster_number(example), operator=None)
        call.do("choose_room", room="a")
        call.do("hide", on=True)
    store.locate("b").touch()
    with calling(still, kind_of) as call:
        call.sees("blurred")
        assert set(call.frames) == {"placeholder", "blurred"}
        cli("unhide")
        call.sees("bare")


def test_a_background_works_and_is_remembered_with_no_profile(still, tmp_path):
    with calling(still) as call:
        call.http.post("/upload?name=a.png", content=picture_file(tmp_path, (200, 0, 0)))
        state = call.http.post("/upload?name=a.png", content=picture_file(tmp_path, (0, 200, 0))).json()
        assert [each["name"] for each in state["backgrounds"]] == ["a.png", "a 2.png"] and not state["rooms"]
    with calling(still) as call:
        call.sees(is_green)


def test_a_change_that_cannot_be_saved_is_taken_back(call, example):
    with patch("zipfile.ZipFile.writestr", side_effect=OSError(28, "No space left on device")):
        assert "free space" in call.refusal(
            "edit", room="study", region=poster_number(example), operator=None
        )
    eventually(lambda: call.frames[-5:] == ["edited"] * 5)


def test_damaged_files_do_not_stop_the_page(still, home):
    (home / "profiles").mkdir(parents=True)
    for path in (store.locate("cut"), home / "settings.json", home / "no-room.dcam", home / "running.json"):
        path.write_text("{")
    with calling(still, kind_of) as call:
        call.sees("blurred")
        assert call.state()["hidden"] and "damaged" in call.refusal("choose_room", room="cut")
        assert call.do("delete_room", room="cut")["rooms"] == []


def test_a_failed_or_cancelled_job_leaves_nothing(call, tmp_path):
    before = store.locate("study").read_bytes()
    call.do("calibrate", room="study")
    assert "Wait for it" in call.refusal("calibrate")
    eventually(lambda: call.state()["job"]["doing"] != "Starting")
    (child,) = (each for each in psutil.Process().children() if "calibrate" in each.cmdline())
    assert child.nice() > psutil.Process().nice()
    assert call.do("cancel")["job"]["status"] == "cancelled" and not child.is_running()
    (tmp_path / "room.png").unlink()
    call.do("calibrate")
    eventually(lambda: call.state()["job"]["status"] == "failed")
    assert "does not exist" in call.state()["job"]["error"]
    assert [path.read_bytes() for path in store.saved()] == [before]


def test_cameras_are_dark_at_login_and_can_be_switched_and_lent():
    rig, found, opened = Rig(), [], []

    def capture(camera, _):
        opened.append(camera.name)
        return rig.capture()

    with (
        patch.object(discovery, "cameras", lambda: found),
        patch.multiple(feeds, cameras=lambda: found, Capture=capture),
    ):
        found += [CameraId(0, "Desk Webcam 2", ""), WEBCAM]
        with calling(None, at_login=True) as call:
            assert call.http.get("/frame").status_code == 204 and call.state()["paused"] and not opened
            call.do("pause", on=False)
            eventually(lambda: call.state()["showing"])
            call.do("choose_camera", camera=call.http.get("/setup").json()["cameras"][1]["id"])
            eventually(lambda: opened == ["Desk Webcam 2", "Desk Webcam"] and rig.open == 1)
            eventually(lambda: call.state()["showing"])
            call.do("calibrate")  # Only the running filter has this camera, so the child must borrow it.
            eventually(lambda: call.state()["job"]["share"] or call.state()["job"]["error"])
            assert call.do("cancel")["job"]["status"] == "cancelled"
        assert load_settings().camera == "Desk Webcam"
        found.clear()
        with calling(None) as call:
            eventually(lambda: "Plug one in" in call.state()["camera"]["trouble"])
            found.append(WEBCAM)
            eventually(lambda: call.state()["showing"])


@contextmanager
def launched(*arguments, **environment):
    command = [sys.executable, "-m", "declutter_cam", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.mark.skipif(
    sys.platform != "linux" or bool(discovery.loopbacks()), reason="needs Linux with no driver"
)
def test_launching_twice_opens_one_page_on_loopback_even_with_no_driver(still, tmp_path):
    (browser := tmp_path / "browser").write_text('#!/bin/sh\necho "$1" > "$0.opened"')
    browser.chmod(0o700)
    with (
        launched("ui", "--source", still, "--no-browser") as one,
        launched("ui", "--source", still, "--no-browser") as two,
    ):
        (line,) = {one.stdout.readline(), two.stdout.readline()}
        address = line.split()[-1]
        eventually(lambda: 0 in (one.poll(), two.poll()))
        server = two if one.poll() == 0 else one
        assert cli(BROWSER=str(browser)).stdout == line
        assert (tmp_path / "browser.opened").read_text().strip() == address
        with client(address) as http:
            eventually(lambda: http.get("/frame").status_code == 200)
            assert any("modprobe" in step for step in http.get("/state").json()["outlet"]["trouble"])
        sockets = psutil.Process(server.pid).net_connections()
        assert {tuple(each.laddr) for each in sockets} == {("127.0.0.1", urlsplit(address).port)}
        cli("stop")
        assert server.wait(60) == 0
