"""Where and how precisely work runs."""

import re
from dataclasses import dataclass

import torch

from offrl.core.errors import InputError
from offrl.nn.affine import Precision

CPU_POPULATION_BYTES = 96 * 2**20  # past the caches, a larger population is no faster per member


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    precision: Precision = "float32"

    @classmethod
    def of(cls, device: str = "auto", precision: Precision = "float32") -> "Runtime":
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
            raise InputError(f"device={device} is not a device. Use auto, cpu, cuda or cuda:N.")
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        chosen = torch.device(("cuda" if gpus else "cpu") if device == "auto" else device)
        if chosen.type == "cuda" and (chosen.index or 0) >= gpus:
            raise InputError(f"device={device} was asked for, but torch finds {gpus} CUDA devices. Use device=auto.")
        return cls(chosen, precision)

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def spread(self) -> list["Runtime"]:
        """The devices that training may use: `cuda` without a number means every GPU."""
        if not self.on_gpu or self.device.index is not None:
            return [self]
        return [Runtime(torch.device("cuda", index), self.precision) for index in range(torch.cuda.device_count())]

    def population_bytes(self) -> int:
        """Memory for one population. It follows from the hardware alone, so a repeated command splits alike."""
        if self.on_gpu:
            return torch.cuda.get_device_properties(self.device).total_memory // 2
        return CPU_POPULATION_BYTES
