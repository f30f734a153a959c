"""How precisely the products between hidden layers are computed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import torch

Precision = Literal["float32", "bfloat16"]

NARROWEST = 64  # hidden layers below this width gain nothing, and stay in float32
_hidden_type = torch.float32


def fastest_precision(device: torch.device) -> Precision:
    """bfloat16 where the hardware multiplies it; elsewhere torch would emulate it, slowly."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


@contextmanager
def using_precision(precision: Precision) -> Iterator[None]:
    """Hidden layers use `precision`; on a GPU, float32 means TF32."""
    global _hidden_type
    # The newer fp32_precision switch would make torch raise wherever its compiler still reads this one.
    before, tf32 = _hidden_type, torch.backends.cuda.matmul.allow_tf32
    _hidden_type, torch.backends.cuda.matmul.allow_tf32 = getattr(torch, precision), True
    try:
        yield
    finally:
        _hidden_type, torch.backends.cuda.matmul.allow_tf32 = before, tf32


def hidden_type(sizes: tuple[int, ...]) -> torch.dtype:
    """The type of a network's hidden activations. Its weights, inputs and outputs are always float32."""
    return _hidden_type if len(sizes) > 3 and min(sizes[1:-1]) >= NARROWEST else torch.float32
