"""Table files as data frames, with the header found and empty rows gone."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import polars as pl

from offrl.core.errors import InputError
from offrl.data.log import check_size

ROW = "\0row"  # the row's number as a spreadsheet shows it
FILE = "\0file"
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".xlsx")
HEADER_WITHIN = 50  # rows

HeaderScore = Callable[[Sequence[str]], int]  # how many roles a row's cells name


class _Sheet(NamedTuple):
    """The rows under a file's header, as they are."""

    path: Path
    frame: pl.DataFrame
    first_row: int
    names: list[str] | None = None  # None: the frame has its names
    separator: str = ""


def read_sheets(paths: Iterable[Path], score: HeaderScore) -> Iterator[tuple[Path, pl.DataFrame, str]]:
    """For each run of files with the same header: the first of them, all their rows, and the last one's separator.

    A run is tidied at once, since that costs as much for a small file as for a large one.
    """
    sheets = (_READERS.get(path.suffix.lower(), _read_text)(path, score) for path in paths)
    for _, alike in groupby(sheets, lambda sheet: (sheet.names, sheet.frame.schema)):
        run = list(alike)
        frame, path, names = tidy(pl.concat(map(_placed, run))), run[0].path, run[0].names
        yield path, frame if names is None else _named(path, frame, names), run[-1].separator


def _placed(sheet: _Sheet) -> pl.DataFrame:
    """With columns that say where each row came from."""
    rows = sheet.frame.with_row_index(ROW, sheet.first_row)
    return rows.with_columns(pl.lit(str(sheet.path), pl.Categorical).alias(FILE))


def _read_parquet(path: Path, score: HeaderScore) -> _Sheet:
    scan = pl.scan_parquet(path, glob=False)
    check_size(str(path), scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    return _Sheet(path, scan.collect(), 1)


def _read_text(path: Path, score: HeaderScore) -> _Sheet:
    decoded = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    content = decoded.output()
    del decoded
    top = content[: 2**20].decode(errors="ignore")
    line_end = "\n" if "\n" in top else "\r"
    lines = [line.replace("\r", "") for line in top.split(line_end, HEADER_WITHIN)[:HEADER_WITHIN]] if top else []
    options = [
        (score(cells), len(cells), -index, separator, cells)
        for separator in ",;\t|"
        for index, line in enumerate(lines)
        if separator in line or separator == ","
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=True)
    ]
    if not options:
        raise InputError(f"{path} is empty. Give a table with a header and one row a step.")
    *_, negated, separator, names = max(options)
    check_size(str(path), content.count(line_end.encode()), len(names))
    # One spare column takes what a row has beyond the header, so that the row can be named.
    frame = pl.read_csv(
        content, has_header=False, separator=separator, skip_lines=1 - negated, eol_char=line_end,
        schema=dict.fromkeys(map(str, range(len(names) + 1)), pl.String),
        missing_columns="insert", truncate_ragged_lines=True, extra_columns="ignore", raise_if_empty=False,
    )  # fmt: skip
    return _Sheet(path, frame, 2 - negated, [*names, ""], separator)


def _read_workbook(path: Path, score: HeaderScore) -> _Sheet:
    import fastexcel

    book = fastexcel.read_excel(path)
    found = []
    for name in book.sheet_names:
        top = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=HEADER_WITHIN, dtypes="string").to_polars()
        rows = [[cell or "" for cell in row] for row in top.iter_rows()]
        if rows:
            index = max(range(len(rows)), key=lambda i: (score(rows[i]), sum(map(bool, rows[i]))))
            found.append((score(rows[index]), name, index, rows[index]))
    if not found:
        raise InputError(f"{path} is empty. Give a table with a header and one row a step.")
    best = [option for option in found if option[0] == max(found)[0]]
    if len(best) > 1 and best[0][0]:
        raise InputError(f"{path} has logs on the sheets {best[0][1]!r} and {best[1][1]!r}. Put them on one sheet.")
    _, name, index, names = best[0]
    frame = book.load_sheet(name, header_row=None, skip_rows=index + 1, schema_sample_rows=None).to_polars()
    return _Sheet(path, frame, index + 2, names)


_READERS = {".parquet": _read_parquet, ".xlsx": _read_workbook}


def _named(path: Path, frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    columns = {ROW: frame[ROW], FILE: frame[FILE]}
    for position, (name, column) in enumerate(zip(map(str.strip, names), frame.drop(ROW, FILE))):
        if name.casefold() in map(str.casefold, columns):
            raise InputError(f"{path} has two columns named {name!r}. Rename or remove one.")
        if name:
            columns[name] = column
        elif column.null_count() < len(column) and not (position == 0 and _is_row_index(column)):
            file, row = frame.select(FILE, ROW).filter(column.is_not_null()).row(0)
            raise InputError(
                f"{file}, row {row}: column {position + 1} has a value but no name in the header. "
                "Name the column, or quote cells that contain the separator."
            )
    return pl.DataFrame(columns)


def _is_row_index(column: pl.Series) -> bool:
    """The unnamed first column that pandas and R write."""
    numbers = column.cast(pl.Int64, strict=False)
    return numbers.null_count() == 0


def tidy(frame: pl.DataFrame) -> pl.DataFrame:
    """Trimmed text, and no empty rows."""
    if not set(frame.columns) - {ROW, FILE}:
        return frame
    trimmed = pl.col(pl.String).str.strip_chars()
    frame = frame.with_columns(pl.when(trimmed != "").then(trimmed))
    return frame.filter(pl.any_horizontal(pl.exclude(ROW, FILE).is_not_null()))
