"""offrl: train many offline RL policies, evaluate them, and choose the one to deploy."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `offrl --help` does not wait for torch.
_HOMES = {
    "InputError": "core.errors",
    "load_policy": "store.policy_file",
    **dict.fromkeys(
        (
            "ask",
            "collect",
            "describe",
            "evaluate",
            "export",
            "listing",
            "make_report",
            "run",
            "choose",
            "tell",
            "train",
        ),
        "pipeline.api",
    ),
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'offrl' has no attribute {name!r}")
    return getattr(import_module(f"offrl.{_HOMES[name]}"), name)
