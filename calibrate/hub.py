"""Pretrained models from the Hugging Face hub: pinned, announced, and read from disk once fetched."""

import logging
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from huggingface_hub.utils import logging as hub_logging

from declutter_cam.errors import DeclutterError

log = logging.getLogger(__name__)

FILES = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str
    megabytes: int

    def folder(self) -> Path:
        """The local folder with the model's configuration and weights. Downloads them if absent."""
        if not self.on_disk:
            log.info("Downloading %s from huggingface.co (%d MB, once).", self.repository, self.megabytes)
        return [self._cached(name) or self._download(name) for name in FILES][-1].parent

    @property
    def on_disk(self) -> bool:
        return all(map(self._cached, FILES))

    def _cached(self, name: str) -> Path | None:
        found = try_to_load_from_cache(self.repository, name, revision=self.revision)
        return Path(found) if isinstance(found, str) else None

    def _download(self, name: str) -> Path:
        hub_logging.set_verbosity_error()
        try:
            return Path(hf_hub_download(self.repository, name, revision=self.revision))
        except Exception as error:  # The hub's client lets its HTTP library's own errors through.
            raise DeclutterError(
                f"Could not download {self.repository} ({type(error).__name__}). Check the connection to "
                f"huggingface.co and that the disk has {self.megabytes} MB free, then try again."
            ) from error


DINO = HubModel("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", 88)
MOBILENET = HubModel("timm/mobilenetv3_large_100.ra_in1k", "96f46a1c52932f27492dff66c72378eb99b443a7", 22)
SAM = HubModel("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5", 156)
CALIBRATION = (DINO, SAM)
"""What users need. MobileNet only starts the guide's training."""
