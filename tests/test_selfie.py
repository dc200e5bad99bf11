import cv2
import numpy as np
import pytest

from benchmarks.footage import clip_frames
from declutter_cam.selfie import GRID, Selfie
from tests.conftest import from_environment


@pytest.mark.parametrize("clip", ["doorway", "office", "signing_book"])
def test_our_mask_matches_the_mediapipe_package(data, clip):
    model = from_environment("DECLUTTER_CAM_MEDIAPIPE_MODEL")
    mediapipe = pytest.importorskip("mediapipe")
    vision, rgb = mediapipe.tasks.vision, cv2.resize(clip_frames(clip, 1, 20)[0][0], GRID)
    options = vision.ImageSegmenterOptions(mediapipe.tasks.BaseOptions(model_asset_path=str(model)))
    with vision.ImageSegmenter.create_from_options(options) as segmenter:
        result = segmenter.segment(mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb))
        theirs = result.confidence_masks[-1].numpy_view().squeeze().copy()
    assert 0.1 < theirs.mean() < 0.6
    assert np.abs(Selfie()(rgb) - theirs).max() < 1e-3
