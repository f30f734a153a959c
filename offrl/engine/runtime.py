"""Where and how precisely work runs."""

import re
from dataclasses import dataclass, replace
from typing import Literal

import torch

from offrl.core.errors import InputError
from offrl.nn.precision import Precision, fastest_precision

CPU_POPULATION_BYTES = 96 * 2**20  # past the caches, a larger population is no faster per member
# Stored ids of default work hold "float32". `auto` may mean either, so a job that insists on float32 needs its own.
PRECISION_IDS = {"auto": "float32", "float32": "float32 only", "bfloat16": "bfloat16"}


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    asked_precision: Literal["auto"] | Precision = "auto"

    @classmethod
    def of(cls, device: str = "auto", precision: Literal["auto"] | Precision = "auto") -> "Runtime":
        if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
            raise InputError(f"device={device} is not a device. Use auto, cpu, cuda or cuda:N.")
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        chosen = torch.device(("cuda" if gpus else "cpu") if device == "auto" else device)
        if chosen.type == "cuda" and (chosen.index or 0) >= gpus:
            raise InputError(f"device={device} was asked for, but torch finds {gpus} CUDA devices. Use device=auto.")
        return cls(chosen, precision)

    @property
    def precision(self) -> Precision:
        return fastest_precision(self.device) if self.asked_precision == "auto" else self.asked_precision

    @property
    def precision_id(self) -> str:
        """What ids hold. It ignores the hardware, so that any node of a cluster finds the work of any other."""
        return PRECISION_IDS[self.asked_precision]

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    def spread(self) -> list["Runtime"]:
        """The devices that training may use: `cuda` without a number means every GPU."""
        if not self.on_gpu or self.device.index is not None:
            return [self]
        return [replace(self, device=torch.device("cuda", index)) for index in range(torch.cuda.device_count())]

    def population_bytes(self) -> int:
        """Memory for one population. It follows from the hardware alone, so a repeated command splits alike."""
        if self.on_gpu:
            return torch.cuda.get_device_properties(self.device).total_memory // 2
        return CPU_POPULATION_BYTES
