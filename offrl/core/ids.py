"""Work is found by id: a readable name, plus a hash of everything that decides its result."""

import hashlib
import json
import re
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """SHA-256 of arrays and JSON values."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype.str}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            hasher.update(json.dumps(part, sort_keys=True).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()


def slug(name: str) -> str:
    """A name that is safe in a path, a shell and an override, and starts with a letter."""
    plain = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:48]
    return plain if plain[:1].isalpha() else f"x{plain}"


def work_id(name: str, *parts: Any) -> str:
    return f"{slug(name)}-{digest(*parts)[:10]}"


def derive_seed(*parts: Any) -> int:
    """A seed of its own for each purpose, so that no two purposes share luck by accident."""
    return int(digest(*parts)[:15], 16)
