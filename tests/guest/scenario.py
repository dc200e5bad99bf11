"""Runs inside a machine that has the kernel's test webcam at /dev/video0 and a v4l2loopback device at
/dev/video10. Prints what it saw as JSON, for tests/test_devices.py to judge.
"""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

WEBCAM, LOOPBACK, SIZE = "/dev/video0", "/dev/video10", (320, 180)
COMMAND = [sys.executable, "-m", "declutter_cam"]


def until(condition, pause=0.2):
    deadline = time.monotonic() + 100
    while time.monotonic() < deadline:
        if condition():
            return True
        time.sleep(pause)
    return False


def holds_webcam(process):
    with suppress(OSError):
        return any(
            str(link.readlink()).startswith("/dev/video0")
            for link in Path(f"/proc/{process.pid}/fd").iterdir()
        )
    return True


def reader(device, *options):
    command = [
        "ffmpeg",
        "-v",
        "fatal",
        "-f",
        "v4l2",
        *options,
        "-i",
        device,
        "-vsync",
        "0",
        "-pix_fmt",
        "yuv420p",
        "-f",
        "rawvideo",
        "-",
    ]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL)


def luma(process):
    data = process.stdout.read(SIZE[0] * SIZE[1] * 3 // 2)
    return np.frombuffer(data, np.uint8)[: SIZE[0] * SIZE[1]].reshape(SIZE[::-1]).astype(int)


def kind(picture):
    """The test webcam shows colour bars, whose edges are sharp unless they have been blurred."""
    if picture.max() < 110:
        return "placeholder"
    return "bare" if np.abs(np.diff(picture[150])).max() > 18 else "blurred"


def main():
    seen, kinds = {}, set()

    def sees(wanted):
        def check():
            kinds.add(current := kind(luma(viewer)))
            return current == wanted

        found = until(check, pause=0)
        print(f"{time.monotonic():.0f} s: {wanted}? {found}", flush=True)
        return found

    subprocess.run(["v4l2-ctl", "-d", WEBCAM, "-c", "osd_text_mode=2"], check=True)  # No text over the bars.
    rival = reader(WEBCAM, "-video_size", "320x180")
    source = luma(rival)
    seen["source"] = kind(source)
    busy = subprocess.run([*COMMAND, "calibrate"], capture_output=True, text=True)
    seen["busy message"] = (busy.returncode, busy.stderr)

    live = subprocess.Popen([*COMMAND, "run", "--size", "320x180"], stderr=subprocess.PIPE, text=True)
    print(seen, flush=True)
    seen["ready"] = next((line for line in live.stderr if "Ready" in line or "Error" in line), "")
    viewer = reader(LOOPBACK)
    seen["placeholder while busy"] = sees("placeholder")
    rival.kill()
    seen["recovers once free"] = sees("blurred")
    seen["bars"] = [picture[150, 20::40].tolist() for picture in (source, luma(viewer))]

    subprocess.run([*COMMAND, "pause"], check=True, stdout=subprocess.DEVNULL)
    seen["pause releases"] = sees("placeholder") and until(lambda: not holds_webcam(live))
    subprocess.run([*COMMAND, "resume"], check=True, stdout=subprocess.DEVNULL)
    seen["resumes"] = sees("blurred")

    viewer.kill()
    seen["idles"] = until(lambda: not holds_webcam(live))
    viewer = reader(LOOPBACK)
    seen["wakes"] = sees("placeholder") and sees("blurred")

    # The test webcam stays unplugged until the last handle on it is closed.
    with Path(WEBCAM).open("rb"):
        subprocess.run(["v4l2-ctl", "-d", WEBCAM, "-c", "disconnect=1"], check=True)
        seen["placeholder when unplugged"] = sees("placeholder")
    seen["recovers when replugged"] = sees("blurred")

    live.send_signal(signal.SIGTERM)
    seen["log"] = live.stderr.read()
    seen["exit"], seen["kinds"] = live.wait(), sorted(kinds)
    viewer.kill()
    print(json.dumps(seen))


if __name__ == "__main__":
    os.environ["DECLUTTER_CAM_HOME"] = "/tmp/home"
    main()
