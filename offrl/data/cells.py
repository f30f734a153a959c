"""What a table's cells mean: numbers in either convention, flags, dates and words."""

from typing import NoReturn

import numpy as np
import polars as pl

from offrl.core.errors import InputError
from offrl.data.sheets import FILE, ROW

_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "t": 1.0, "f": 0.0, "y": 1.0, "n": 0.0}
_COMMA_NUMBER = r"^[-+−]?\d*,\d+([eE][-+]?\d+)?$"
_GROUPED = r"^[-+−]?[1-9]\d{0,2}[.,]\d{3}$"  # 1,234 or 1.234: a fraction, or over a thousand
_NUMBER_LIKE = r"^[-+−(]?[$€£]?[\d.,' \u{a0}\u{202f}]*\d[-)]?\s*[%°$€£]?$"
_DATE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?:\d\d)([ T:].*)?$"
_LARGEST = float(np.finfo(np.float32).max)


class Cells:
    """Reads whole columns of one table, and names the cell when it cannot."""

    def __init__(self, frame: pl.DataFrame, origin: str, separator: str) -> None:
        self.frame, self.origin, self.separator = frame, origin, separator

    def refuse(self, name: str, bad: pl.Series | np.ndarray, problem: str) -> NoReturn:
        index = int(np.argmax(np.asarray(bad)))
        origin = self.frame[FILE][index] if FILE in self.frame else self.origin
        value = self.frame[name][index]
        shown = "is empty" if value is None else f"holds {str(value)[:60]!r}"
        raise InputError(f"{origin}, row {self.frame[ROW][index]}: column {name!r} {shown}. {problem}")

    def is_date(self, name: str) -> bool:
        column = self.frame[name]
        return column.dtype.is_temporal() or (
            column.dtype == pl.String and _mostly(column.head(100).str.contains(_DATE))
        )

    def is_text(self, name: str, truth_is_number: bool = True) -> bool:
        """A column with a few words among numbers is a column of numbers with mistakes, not one of labels."""
        column = self.frame[name]
        if column.dtype.is_nested():
            self.refuse(name, np.ones(1), "Give each number a column of its own.")
        if column.dtype != pl.String:
            return not (column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null))
        if column.cast(pl.Float64, strict=False).null_count() == column.null_count():
            return False
        if self._truth(column).null_count() == column.null_count():
            return not truth_is_number
        numeric = column.str.contains(_NUMBER_LIKE) | column.cast(pl.Float64, strict=False).is_finite().fill_null(False)
        fractional = (numeric & column.str.contains(r"\d[.,]\d")).any()
        with_unit = column.str.contains(r"^[-+]?\d+[.,]\d+\s*\D{1,8}$")
        return not (_mostly(numeric) or fractional or (_mostly(with_unit) and column.n_unique() > 20))

    def numbers(self, name: str, empty: float | None = None) -> np.ndarray:
        column = self.frame[name]
        values = column.cast(pl.Float64, strict=False)
        if column.dtype == pl.String and values.null_count() > column.null_count():
            values = values.fill_null(self._truth(column)).fill_null(self._respelled(name))
        if empty is not None:
            values = values.set(column.is_null(), empty)
        numbers = values.to_numpy()
        if not (good := np.abs(numbers) <= _LARGEST).all():
            self.refuse(name, ~good, "A plain, finite number belongs there. Correct it, or remove that episode.")
        return numbers

    def flags(self, name: str) -> np.ndarray:
        """An empty cell is a flag that is not set."""
        values = self.numbers(name, empty=0.0)
        if (bad := (values != 0) & (values != 1)).any():
            self.refuse(name, bad, "A flag must be 0, 1, TRUE or FALSE.")
        return values == 1

    def words(self, name: str, most: int | None = None, remedy: str = "") -> tuple[np.ndarray, tuple[str, ...]]:
        """Codes, and the sorted words that they stand for. Case is ignored, and the commonest spelling is kept."""
        column = self.frame[name].cast(pl.String).str.normalize("NFC").rename("word")
        if column.has_nulls():
            self.refuse(name, column.is_null(), "Fill it in, or remove that episode.")
        counts = column.value_counts().sort(["count", "word"], descending=[True, False])
        spellings = counts.with_columns(key=pl.col("word").str.to_lowercase()).unique("key", keep="first").sort("key")
        if most and len(spellings) > most:
            raise InputError(
                f"{self.origin}: column {name!r} has {len(spellings):,} different words; the limit is {most:,}. "
                f"{remedy}"
            )
        codes = column.str.to_lowercase().cast(pl.Enum(spellings["key"])).to_physical()
        return codes.to_numpy().astype(np.int64), tuple(spellings["word"])

    @staticmethod
    def _truth(column: pl.Series) -> pl.Series:
        return column.str.to_lowercase().replace_strict(_TRUTH, default=None, return_dtype=pl.Float64)

    def _respelled(self, name: str) -> pl.Series:
        """Numbers with a typographic minus or a decimal comma, unless the comma might group thousands."""
        column = self.frame[name]
        commas = column.str.contains(_COMMA_NUMBER).fill_null(False)
        if commas.any():
            texts = self.frame.select(pl.col(pl.String))
            if (points := column.str.contains(".", literal=True).fill_null(False)).any():
                rarer = points if points.sum() < commas.sum() else commas
                self.refuse(name, rarer, "The column mixes points and commas. Save it without thousands separators.")
            if column.filter(commas).str.contains(_GROUPED).all():
                sure = any((text.str.contains(_COMMA_NUMBER) & ~text.str.contains(_GROUPED)).any() for text in texts)
                any_points = any(text.str.contains(r"^-?\d*\.\d+$").any() for text in texts)
                if not sure and (self.separator != ";" or any_points):
                    self.refuse(
                        name, commas, "That may be a fraction or thousands. Save it without thousands separators."
                    )
        return column.str.replace(",", ".").str.replace("−", "-").cast(pl.Float64, strict=False)

    def check_points(self, names: list[str]) -> None:
        """Among decimal commas, 1.234 is more likely over a thousand than a fraction."""
        texts = [self.frame[name].head(10_000) for name in names if self.frame[name].dtype == pl.String]
        if any(text.str.contains(_COMMA_NUMBER).any() for text in texts):
            for text in texts:
                points = text.str.contains(".", literal=True).fill_null(False)
                if points.any() and text.filter(points).str.contains(_GROUPED).all():
                    self.refuse(
                        text.name, points, "Other cells have decimal commas. Save it without thousands separators."
                    )


def _mostly(flags: pl.Series) -> bool:
    return 2 * flags.sum() > len(flags) - flags.null_count()
