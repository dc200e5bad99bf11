"""Cross-frame attention (Khachatryan et al. 2023): every frame takes its looks from the first."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from diffusers.models.attention_processor import AttnProcessor2_0
from torch import Tensor


class FirstFrame:
    """Self-attention whose keys and values come from the first frame.

    Frames pass one at a time, the first one first, so memory does not grow with the video's length.
    """

    def __init__(self) -> None:
        self.recording = True
        self._states: dict[object, Tensor] = {}
        self._attend = AttnProcessor2_0()

    def __call__(
        self,
        layer: Any,
        states: Tensor,
        encoder_hidden_states: Tensor | None = None,
        attention_mask: Any = None,
    ) -> Tensor:
        if encoder_hidden_states is None:
            if self.recording:
                self._states[layer] = states.detach()
            else:
                encoder_hidden_states = self._states[layer]
        return self._attend(layer, states, encoder_hidden_states, attention_mask)

    @contextmanager
    def installed(self, *networks: Any) -> Iterator[None]:
        before = [(network, network.attn_processors) for network in networks if network is not None]
        for network, _ in before:
            network.set_attn_processor(self)
        try:
            yield
        finally:
            for network, processors in before:
                network.set_attn_processor(processors)
