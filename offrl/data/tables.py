"""Tables with one row a step: a file, a folder with one episode a file, or a data frame."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from offrl.core.errors import InputError
from offrl.data.cells import Cells
from offrl.data.grouped import natural_order
from offrl.data.log import MOST_CATEGORIES, MOST_LABELS, Log, check_size
from offrl.data.roles import Columns
from offrl.data.sheets import FILE, ROW, read_sheets, tidy


def read_table(path: Path, columns: Columns) -> Log:
    ((_, frame, separator),) = read_sheets([path], columns.score)
    return _interpret(Cells(frame.drop(FILE), str(path), separator), columns)


def read_folder(folder: Path, files: list[Path], columns: Columns) -> Log:
    frames: list[pl.DataFrame] = []
    separator, names = "", natural_order(path.name for path in files)
    for path, frame, separator in read_sheets((folder / name for name in names), columns.score):  # noqa: B007
        first = {column.casefold(): column for column in (frames[0] if frames else frame).columns}
        if odd := sorted(first.keys() ^ {column.casefold() for column in frame.columns}):
            raise InputError(f"{path} and the files before it differ in the column {odd[0]!r}. Make them alike.")
        frames.append(
            frame.rename({column: first[column.casefold()] for column in frame.columns}).select(first.values())
        )
    return _interpret(Cells(pl.concat(frames, how="vertical_relaxed"), str(folder), separator), columns)


def read_frame(table: Any, columns: Columns) -> Log:
    """A Polars or pandas data frame, or a dictionary of columns. Rows count from 0."""
    if not isinstance(table, pl.DataFrame):
        arrays = {str(name): np.asarray(table[name]) for name in table}
        table = pl.DataFrame(
            {name: [None if v != v else v for v in a] if a.dtype == object else a for name, a in arrays.items()},
            strict=False,
        )
    return _interpret(Cells(tidy(table.with_row_index(ROW)), "the data frame", ""), columns)


def _interpret(cells: Cells, columns: Columns) -> Log:
    origin, header = cells.origin, [name for name in cells.frame.columns if name not in (ROW, FILE)]
    roles = columns.assign(header, origin)
    if cells.frame.is_empty():
        raise InputError(f"{origin} has a header but no rows. Give a table with one row a step.")
    cells.check_points(header)
    notes: list[str] = []
    order, ends = _episode_order(cells, roles)
    if order is not None:
        cells.frame = cells.frame[order]
    obs, categories = _observations(cells, roles, notes)
    log = Log(origin, obs, np.empty(0), cells.numbers(roles["reward"][0]), ends=ends, roles=roles, notes=notes)
    log.obs_names, log.categories = tuple(roles["observation"]) or ("constant",), categories
    log.action_names, actions = tuple(roles["action"]), []
    for position, name in enumerate(roles["action"]):
        if cells.is_text(name, truth_is_number=False):
            codes, log.action_words[position] = cells.words(name, MOST_LABELS, "Group the actions.")
            actions.append(codes)
        else:
            actions.append(cells.numbers(name))
    log.actions = np.column_stack(actions)
    if following := roles.get("next observation"):
        if len(following) == obs.shape[1] and not categories:
            log.next_observations = np.column_stack([cells.numbers(name).astype(np.float32) for name in following])
        else:
            notes.append(f"Left out, since they are not known when deciding: {', '.join(following)}.")
    log.terminals, log.timeouts = (_end_flags(cells, roles.get(role), ends) for role in ("terminal", "timeout"))
    for name in roles.get("propensity", []):
        log.propensities = cells.numbers(name)
        if (bad := (log.propensities <= 0) | (log.propensities > 1)).any():
            cells.refuse(
                name, bad, "A propensity is the logged action's probability, in (0, 1]. Correct it, or drop the column."
            )
    return log


def _observations(
    cells: Cells, roles: dict[str, list[str]], notes: list[str]
) -> tuple[np.ndarray, dict[str, tuple[str, ...]]]:
    for what, useless in (
        ("dates or times", cells.is_date),
        ("nothing", lambda name: cells.frame[name].is_null().all()),
    ):
        if unused := [name for name in roles["observation"] if useless(name)]:
            notes.append(f"Not observed, since they hold {what}: {', '.join(unused)}.")
            roles["observation"] = [name for name in roles["observation"] if name not in unused]
    codes, categories = {}, {}
    for name in filter(cells.is_text, roles["observation"]):
        codes[name], categories[name] = cells.words(
            name, MOST_CATEGORIES, f"Leave it out with env.columns.ignore={name}."
        )
    widths = [len(categories.get(name, [0])) for name in roles["observation"]]
    check_size(cells.origin, len(cells.frame), sum(widths))
    obs = np.zeros((len(cells.frame), max(1, sum(widths))), np.float32)
    for name, offset in zip(roles["observation"], np.cumsum([0, *widths])):
        if name in codes:
            obs[np.arange(len(obs)), offset + codes[name]] = 1
        else:
            obs[:, offset] = cells.numbers(name)
    return obs, categories


def _episode_order(cells: Cells, roles: dict[str, list[str]]) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The order of rows by episode and step (None if they have it), and each episode's last row (None if unknown)."""
    keys = [cells.frame[FILE].rle_id().to_numpy()] if FILE in cells.frame else []
    for name in roles.get("episode", []):
        keys.append(_episode_ids(cells, name))
    step = _steps(cells, roles["step"][0]) if "step" in roles else None
    if not keys and step is None:
        return None, None
    if not keys:
        assert step is not None
        restarts = np.diff(step) <= 0
        if (unclear := restarts & (step[1:] != step.min())).any():
            cells.refuse(
                roles["step"][0], np.r_[False, unclear], "It neither rises nor starts again. Add an episode column."
            )
        keys.append(np.r_[0, restarts.cumsum()])
    table = pl.DataFrame({str(index): key for index, key in enumerate([*keys, *([] if step is None else [step])])})
    order = table.select(pl.arg_sort_by(table.columns, maintain_order=True)).to_series().to_numpy()
    ends = np.r_[np.any([key[order[1:]] != key[order[:-1]] for key in keys], 0), True]
    if step is not None:
        gaps = np.diff(step[order])
        within = ~ends[:-1]
        counts_by_one = within.any() and (gaps[within] == 1).mean() >= 0.9 and not (step % 1).any()
        for bad, problem in (
            (within & (gaps == 0), "That step is repeated in its episode. Remove or renumber one of the rows."),
            (within & (gaps > 1) & counts_by_one, "The step before it is missing. Restore it, or split the episode."),
        ):
            if bad.any():
                cells.refuse(roles["step"][0], np.arange(len(order)) == order[bad.argmax() + 1], problem)
    return (None if (order[1:] > order[:-1]).all() else order), ends


def _episode_ids(cells: Cells, name: str) -> np.ndarray:
    column = cells.frame[name]
    whole = column.cast(pl.Int64, strict=False) if not column.dtype.is_float() else column
    if not whole.has_nulls() and whole.is_finite().all():
        return whole.to_numpy()  # exactly: long ids do not survive as floats
    if not column.cast(pl.Float64, strict=False).has_nulls():
        return cells.numbers(name)
    codes, words = cells.words(name)
    rank = {word: position for position, word in enumerate(natural_order(words))}
    return np.array([rank[word] for word in words])[codes]


def _steps(cells: Cells, name: str) -> np.ndarray:
    if not cells.is_date(name):
        return cells.numbers(name)
    column = cells.frame[name]
    if column.dtype == pl.String:
        if not (iso := column.str.contains(r"^\d{4}-\d\d-\d\d").fill_null(False)).all():
            cells.refuse(
                name, ~iso, "Day and month may be either way round. Write dates as YYYY-MM-DD, or number the steps."
            )
        column = column.str.to_datetime(strict=False, time_zone="UTC")
    if column.has_nulls():
        cells.refuse(name, column.is_null(), "Write every time in one format, or number the steps.")
    return column.to_physical().to_numpy() + 0.5  # not whole numbers, so that uneven times are not missing steps


def _end_flags(cells: Cells, names: list[str] | None, ends: np.ndarray | None) -> np.ndarray | None:
    if not names:
        return None
    flags = cells.flags(names[0])
    if ends is not None and (early := flags & ~ends).any():
        cells.refuse(
            names[0],
            early,
            "Its episode goes on after that row. Give the later rows another episode, or add a step column.",
        )
    return flags
