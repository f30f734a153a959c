"""Table files as data frames, with the header found and empty rows gone."""

import csv
from collections.abc import Callable, Sequence
from pathlib import Path

import charset_normalizer
import polars as pl

from offrl.core.errors import InputError
from offrl.data.log import check_size

ROW = "\0row"  # the row's number as a spreadsheet shows it
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, ".parquet", ".xlsx")
HEADER_WITHIN = 50  # rows

HeaderScore = Callable[[Sequence[str]], int]  # how many roles a row's cells name


def read_sheet(path: Path, score: HeaderScore) -> tuple[pl.DataFrame, str]:
    """The table, and its separator if it has one."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        scan = pl.scan_parquet(path, glob=False)
        check_size(str(path), scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
        return tidy(scan.collect(), 1), ""
    return (_read_workbook(path, score), "") if suffix == ".xlsx" else _read_text(path, score)


def _read_text(path: Path, score: HeaderScore) -> tuple[pl.DataFrame, str]:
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
    return _named(path, frame, [*names, ""], 2 - negated), separator


def _read_workbook(path: Path, score: HeaderScore) -> pl.DataFrame:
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
    return _named(path, frame, names, index + 2)


def _named(path: Path, frame: pl.DataFrame, names: list[str], first_row: int) -> pl.DataFrame:
    frame, names = tidy(frame, first_row), [name.strip() for name in names]
    columns = {ROW: frame[ROW]}
    for position, (name, column) in enumerate(zip(names, frame.drop(ROW))):
        if name.casefold() in map(str.casefold, columns):
            raise InputError(f"{path} has two columns named {name!r}. Rename or remove one.")
        if name:
            columns[name] = column
        elif column.null_count() < len(column) and not (position == 0 and _is_row_index(column)):
            row = frame[ROW].filter(column.is_not_null())[0]
            raise InputError(
                f"{path}, row {row}: column {position + 1} has a value but no name in the header. "
                "Name the column, or quote cells that contain the separator."
            )
    return pl.DataFrame(columns)


def _is_row_index(column: pl.Series) -> bool:
    """The unnamed first column that pandas and R write."""
    numbers = column.cast(pl.Int64, strict=False)
    return numbers.null_count() == 0


def tidy(frame: pl.DataFrame, first_row: int) -> pl.DataFrame:
    """Numbered rows, trimmed text, and no empty rows."""
    if not frame.width:
        return frame.with_row_index(ROW, first_row)
    trimmed = pl.col(pl.String).str.strip_chars()
    frame = frame.with_columns(pl.when(trimmed != "").then(trimmed)).with_row_index(ROW, first_row)
    return frame.filter(pl.any_horizontal(pl.exclude(ROW).is_not_null()))
