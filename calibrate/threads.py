"""Spreading work over the cores that torch may use. The heavy parts release the GIL."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Result = TypeVar("Result")


def in_parallel(work: Callable[..., Result], *arguments: Iterable[object]) -> list[Result]:
    with ThreadPoolExecutor(min(torch.get_num_threads(), 4)) as pool:
        return list(pool.map(work, *arguments))
