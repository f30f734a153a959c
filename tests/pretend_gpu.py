"""A pretend GPU. It computes on the CPU, and refuses what CUDA refuses: mixed devices, and NumPy on its tensors."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map_only

CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)
MAY_MIX = {"copy_", "__getitem__", "__setitem__", "view_as", "expand_as"}


def on_gpu(tensor):
    return getattr(tensor, "on_gpu", False)


def marked(tensor):
    tensor.on_gpu = True
    return tensor


class PretendGpu(TorchFunctionMode):
    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        there = any(map(on_gpu, tensors))
        if name == "__get__" and there and func.__self__.__name__ in ("device", "is_cuda", "is_cpu"):
            return {"device": CUDA, "is_cuda": True, "is_cpu": False}[func.__self__.__name__]
        if name == "to" and len(args) > 1 and isinstance(args[1], str | torch.device):
            args, kwargs = (args[0], kwargs.pop("dtype", args[0].dtype)), kwargs | {"device": args[1]}
            func = lambda tensor, dtype, device: tensor.to(device, dtype)  # noqa: E731
        if name == "cpu":
            return args[0].clone() if there else args[0]
        if kwargs.get("device") is not None:
            there, result = torch.device(kwargs["device"]).type == "cuda", func(*args, **kwargs | {"device": CPU})
            return marked(result.clone()) if there else result.clone() if on_gpu(result) else result
        if there and name in ("numpy", "__array__"):
            raise TypeError("a tensor on the GPU cannot become a NumPy array")
        if name in MAY_MIX:
            if there and name.endswith("item__") and not on_gpu(args[0]):
                raise RuntimeError("indices on the GPU cannot index a tensor on the CPU")
            there = on_gpu(args[0])
        elif there and any(tensor.ndim and not on_gpu(tensor) for tensor in tensors):
            raise RuntimeError(f"{name} got tensors on the CPU and on the GPU")
        result = func(*args, **kwargs)
        return tree_map_only(torch.Tensor, marked, result) if there else result


@contextmanager
def pretend_gpu(monkeypatch):
    answers = {"is_available": True, "device_count": 1, "get_device_capability": (9, 0), "synchronize": None}
    answers |= {"get_device_properties": SimpleNamespace(total_memory=80 * 2**30), "device": nullcontext()}
    for name, answer in answers.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: None)
    monkeypatch.setattr("offrl.engine.stepper.GRAPH_FROM_STEPS", 10**9)
    with PretendGpu():
        yield
