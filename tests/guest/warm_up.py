"""Fills numba's cache with every loop of the live half."""

from calibrate.demo import frames
from declutter_cam import Filter, Frame

live = Filter(blur=1)
for seconds, frame in frames():
    live.process(Frame.from_planes(*frame.planes), seconds)
assert live.failure is None
