"""Which column of a table is which."""

import re
from collections.abc import Sequence
from functools import cached_property

from offrl.core.errors import InputError, suggest
from offrl.core.settings import Settings

# The first name is the role's own. The others serve in its absence, since as observations they would mislead.
NAMES = {
    "episode": ("episode", "episode_id"),
    "step": ("step", "timestep"),
    "action": ("action", "actions"),
    "reward": ("reward", "rewards"),
    "terminal": ("terminal", "terminals", "terminated", "done"),
    "timeout": ("timeout", "timeouts", "truncated"),
    "propensity": ("propensity", "propensity_score"),
}
_ACTION_PART = re.compile(r"action(\d+|[_ .\[-](?!.*prob).+)")

Names = str | tuple[str, ...] | None


class Columns(Settings):
    """Columns named by the user. `observation` lists the only ones to observe, and `ignore` ones to leave out."""

    episode: str | None = None
    step: str | None = None
    action: Names = None
    reward: str | None = None
    terminal: str | None = None
    timeout: str | None = None
    propensity: str | None = None
    observation: Names = None
    ignore: Names = None

    def named(self, role: str) -> tuple[str, ...]:
        value = getattr(self, role)
        return (value,) if isinstance(value, str) else value or ()

    def score(self, cells: Sequence[str]) -> int:
        """How many roles these cells would fill, were they the header."""
        found = {cell.strip().casefold() for cell in cells}
        return sum(not found.isdisjoint(names) for names in self._spellings)

    @cached_property
    def _spellings(self) -> list[set[str]]:
        return [{name.casefold() for name in self.named(role) or NAMES[role]} for role in NAMES]

    def assign(self, header: Sequence[str], origin: str) -> dict[str, list[str]]:
        """The header's names by role. What has no other role is an observation."""
        spelled = {name.strip().casefold(): name for name in header}
        roles: dict[str, list[str]] = {}
        for role in type(self).model_fields:
            for name in self.named(role):
                if name.casefold() not in spelled:
                    raise InputError(f"{origin} has no column {name!r} (env.columns.{role}). {suggest(name, header)}")
                if any(spelled[name.casefold()] in taken for taken in roles.values()):
                    raise InputError(f"env.columns gives the column {name!r} two roles. Give it one.")
                roles.setdefault(role, []).append(spelled[name.casefold()])
        free = {key: name for key, name in spelled.items() if not any(name in taken for taken in roles.values())}
        for role, names in NAMES.items():
            if role not in roles and (key := next((name for name in names if name in free), None)):
                roles[role] = [free.pop(key)]
        if "action" not in roles and (parts := [key for key in free if _ACTION_PART.fullmatch(key)]):
            roles["action"] = [free.pop(key) for key in parts]
        for role in ("reward", "action"):
            if role not in roles:
                raise InputError(
                    f"{origin} has no {role} column; its columns are {', '.join(header[:30]) or 'missing'}. "
                    f"Add one, or name it with env.columns.{role}=NAME."
                )
        observed = roles.setdefault(
            "observation",
            [n for key, n in free.items() if key.removeprefix("next_") not in free or not key.startswith("next_")],
        )
        if following := [free[key] for name in observed if (key := f"next_{name.strip().casefold()}") in free]:
            roles["next observation"] = following
        return roles
