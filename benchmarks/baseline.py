"""The usual MediaPipe blur filter, as the yardstick for speed and for edges."""

import cv2
import numpy as np

from declutter_cam.selfie import Selfie


class UsualFilter:
    def __init__(self):
        self._selfie = Selfie()

    def alpha(self, bgr):
        chance = self._selfie(cv2.cvtColor(cv2.resize(bgr, (256, 144)), cv2.COLOR_BGR2RGB))
        mask = cv2.resize((chance > 0.5).astype(np.float32), bgr.shape[1::-1])
        mask = cv2.threshold(cv2.GaussianBlur(mask, (7, 7), 0), 0.5, 1, cv2.THRESH_BINARY)[1]
        return cv2.blur(cv2.dilate(mask, np.ones((5, 5), np.uint8)), (10, 10))

    def filtered(self, bgr, background=None):
        alpha = self.alpha(bgr)
        room = cv2.GaussianBlur(bgr, (21, 21), 0) if background is None else background
        return cv2.blendLinear(bgr, room, alpha, 1 - alpha)

    def __call__(self, jpeg):
        """MJPEG in, I420 out."""
        return cv2.cvtColor(self.filtered(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), cv2.COLOR_BGR2YUV_I420)
