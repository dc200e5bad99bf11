"""MediaPipe's selfie segmentation model, run directly on LiteRT (docs/how-it-works.md says why)."""

import os
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from declutter_cam.arrays import Array

MODEL = Path(__file__).parent / "assets" / "selfie_segmentation_landscape.tflite"
GRID = (256, 144)
"""The model's input and output size. Pictures of every shape are stretched to it, as MediaPipe does."""


class Selfie:
    def __init__(self) -> None:
        # LiteRT announces its delegate on the C stderr and has no switch for it.
        stderr, quiet = os.dup(2), os.open(os.devnull, os.O_WRONLY)
        os.dup2(quiet, 2)
        try:
            self._model = Interpreter(model_content=MODEL.read_bytes(), num_threads=1)
            self._model.allocate_tensors()
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            os.close(quiet)
        self._input = self._model.tensor(self._model.get_input_details()[0]["index"])
        self._output = self._model.tensor(self._model.get_output_details()[0]["index"])

    def __call__(self, rgb: Array) -> Array:
        """(H, W, 3) uint8 to the float32 chance of a person in each cell of `GRID`."""
        np.multiply(cv2.resize(rgb, GRID), np.float32(1 / 255), out=self._input()[0])
        self._model.invoke()
        chance: Array = self._output()[0, :, :, 0].copy()
        return chance
