"""The YAML files that hold every default. Free of heavy imports, because `--help` reads them."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel has them inside the package, and a checkout beside it.
CONFIGS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def choices(group: str) -> list[str]:
    return sorted(path.stem for path in (CONFIGS / group).glob("*.yaml"))


def summary(group: str, name: str) -> str:
    """A choice's opening comment."""
    return (CONFIGS / group / f"{name}.yaml").read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
