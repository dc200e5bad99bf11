"""Runs in the same machine as scenario.py, with Chromium's getUserMedia as the call app, as in Meet.

Prints what Chromium and `doctor`'s device checks saw as JSON.
"""

import json
import os
import queue
import subprocess
import threading
from dataclasses import asdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import urlopen

import numpy as np

from declutter_cam.doctor import checks
from tests.guest.scenario import COMMAND, SIZE, holds_webcam, kind, until

CALL = b"""<script type="module">
const tell = (path, body) => fetch(path, { method: "POST", body });
try {
  const devices = await navigator.mediaDevices.enumerateDevices();
  const ours = devices.find((each) => each.label.includes("Declutter Cam"));
  const stream = await navigator.mediaDevices.getUserMedia({ video: { deviceId: { exact: ours.deviceId } } });
  const [track] = stream.getVideoTracks();
  await tell("/label", track.label);
  const frames = new MediaStreamTrackProcessor({ track }).readable.getReader();
  for (;;) {
    const { value: frame } = await frames.read();
    const planes = new Uint8Array(frame.allocationSize());
    await frame.copyTo(planes);
    frame.close();
    await tell("/frame", planes);
  }
} catch (error) {
  await tell("/label", String(error));
}
</script>"""
CHROMIUM = [
    "/usr/lib/chromium/chromium",
    *("--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--no-first-run"),
    *("--use-fake-ui-for-media-stream", "--user-data-dir=/tmp/chromium", "--remote-debugging-port=0"),
]
labels, kinds = queue.SimpleQueue(), []


class Call(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(CALL)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/label":
            labels.put(body.decode())
        else:
            kinds.append(
                kind(np.frombuffer(body, np.uint8, SIZE[0] * SIZE[1]).reshape(SIZE[::-1]).astype(int))
            )
        self.answer(b"")

    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def main():
    subprocess.run(["v4l2-ctl", "-d", "/dev/video0", "-c", "osd_text_mode=2"], check=True)
    seen = {"doctor": [asdict(each) for each in (*checks.cameras(), *checks.virtual_camera())]}
    print(seen, flush=True)
    live = subprocess.Popen(
        [*COMMAND, "ui", "--at-login", "--size", "320x180"], stdout=subprocess.PIPE, text=True
    )
    address = live.stdout.readline().split()[-1]

    def page(path):
        return json.load(urlopen(address.replace("/?", f"/{path}?")))

    seen["dark at login"] = not holds_webcam(live) and page("state")["camera"]["name"] == ""
    seen["cameras"] = page("setup")["cameras"]
    server = ThreadingHTTPServer(("127.0.0.1", 0), Call)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    browser = subprocess.Popen(
        [*CHROMIUM, f"http://127.0.0.1:{server.server_port}"], stderr=subprocess.DEVNULL
    )
    seen["label"] = labels.get(timeout=900)
    print(seen, flush=True)
    for _ in range(4):
        until(lambda: kinds.count("blurred") >= 10)
    seen["errors"] = [labels.get() for _ in range(labels.qsize())]
    seen["viewed"] = page("state")["outlet"]["viewed"]
    seen["frames"] = {each: kinds.count(each) for each in set(kinds)}
    browser.terminate()
    subprocess.run([*COMMAND, "stop"], check=True, stdout=subprocess.DEVNULL)
    seen["exit"] = live.wait()
    print(json.dumps(seen))


if __name__ == "__main__":
    os.environ["DECLUTTER_CAM_HOME"] = "/tmp/home"
    main()
