"""Tables as people save them."""

import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import offrl
from offrl.core.errors import InputError
from offrl.data import log
from offrl.pipeline.catalogue import build

HEADER = ["episode", "step", "temperature", "room", "action", "reward", "terminal", "propensity"]
ROWS = [
    [1, 0, 20.5, "café", "off", 0.25, 0, 0.5],
    [1, 1, 21.25, "hall", "heat", -1.5, 1, 0.25],
    [2, 0, 1019.5, "hall", "heat", 2.0, 0, 0.75],
    [10, 0, 18.0, "café", "off", 0.5, 0, 1.0],
    [10, 1, -3.5, "café", "vent", 1.0, 0, 0.125],
    [10, 2, 19.0, "hall", "off", 4.0, 1, 0.5],
]


def text(rows=ROWS, header=HEADER, separator=",", cell=str):
    return "".join(separator.join(map(cell, row)) + "\n" for row in [header, *rows])


def load(content=None, name="logs.csv", **options):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return build("env", {"name": "file", "path": name, **options}).load(Path("outputs")).episodes


def changed(row, column, value):
    rows = [list(cells) for cells in ROWS]
    rows[row][HEADER.index(column)] = value
    return rows


def test_a_clean_table():
    episodes = load(text())
    assert episodes.returns.tolist() == [-1.25, 2, 5.5]
    assert episodes.terminated.tolist() == [0, 1, 0, 0, 0, 1]
    assert episodes.successor.tolist() == [1, 1, 2, 4, 5, 5]
    assert episodes.frames[:3].tolist() == [[20.5, 1, 0], [21.25, 0, 1], [1019.5, 0, 1]]
    assert episodes.spec.logged_actions(episodes.actions).tolist() == [row[4] for row in ROWS]
    assert episodes.propensities.tolist() == [row[7] for row in ROWS]


FORMS = {
    "semicolons and decimal commas": text(separator=";").replace(".", ","),
    "quoted decimal commas": text(cell=lambda value: f'"{value}"').replace(".", ","),
    "tabs": text(separator="\t"),
    "byte-order mark": "\ufeff" + text(),
    "utf-16": text(separator="\t").encode("utf-16"),
    "windows": text().replace("\n", "\r\n").encode("cp1252"),
    "doubled carriage returns": text().replace("\n", "\r\r\n").replace(",reward", "\r,reward"),
    "old mac": text().replace("\n", "\r"),
    "capitals": text(header=[name.upper() for name in HEADER]),
    "flags in words": text([[*row[:6], ["FALSE", "True"][row[6]], row[7]] for row in ROWS]),
    "shuffled": text(random.Random(0).sample(ROWS, 6)),
    "empty rows": text([*ROWS[:2], [""], [""] * 8, *ROWS[2:], [""]]),
    "title": "Heating log, January\n\n" + text(),
    "spaces": text(separator=" , "),
    "row index": text([[i, *row] for i, row in enumerate(ROWS)], ["", *HEADER]),
    "trailing separator": text().replace("\n", ",\n"),
    "one label in capitals": text(changed(0, "action", "OFF")),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_as_the_clean_one(form):
    clean, found = load(text()), load(FORMS[form])
    assert (found.content_hash, found.spec.labels) == (clean.content_hash, clean.spec.labels)


def test_other_containers_read_as_the_csv():
    clean, frame = load(text()).content_hash, pl.DataFrame(ROWS, HEADER, orient="row")
    frame.write_parquet("logs.parquet")
    with xlsxwriter.Workbook("logs.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Log")
        for index, row in enumerate([["A title"], [], HEADER, *ROWS]):
            sheet.write_row(index, 0, row)
    Path("runs").mkdir()
    for (episode,), rows in frame.group_by("episode"):
        rows.drop("episode").write_csv(f"runs/run{episode}.csv")
    assert {load(name=name).content_hash for name in ("logs.parquet", "logs.xlsx", "runs")} == {clean}
    assert {load(data=data).content_hash for data in (frame, frame.to_dict(as_series=False))} == {clean}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (text(changed(2, "temperature", "NaN")), ["row 4", "'temperature'", "Correct it"]),
        (text(changed(2, "temperature", "warm")), ["row 4", "'temperature'"]),
        (text(changed(1, "reward", "")), ["row 3", "'reward'", "empty"]),
        (text(changed(1, "action", "")), ["row 3", "'action'", "empty"]),
        (text(changed(4, "step", 0)), ["row 6", "'step'", "repeated"]),
        (text(changed(0, "propensity", 0)), ["row 2", "'propensity'", "(0, 1]"]),
        (text(changed(0, "propensity", 1.5)), ["row 2", "(0, 1]"]),
        (text(changed(3, "terminal", 1)), ["row 5", "goes on"]),
        (text(changed(3, "terminal", 2)), ["row 5", "0, 1"]),
        (text(changed(2, "temperature", '"1,019"')), ["row 4", "thousands"]),
        (text(changed(2, "propensity", "0.75,9")), ["row 4", "no name"]),
        (text(header=[*HEADER[:5], "profit", *HEADER[6:]]), ["no reward column", "env.columns.reward"]),
        (text(header=[*HEADER[:3], "Temperature", *HEADER[4:]]), ["two columns"]),
        (text([]), ["no rows"]),
        ("", ["empty"]),
    ],
)
def test_a_broken_table_is_refused_with_its_place(content, words, cli):
    Path("logs.csv").write_text(content)
    assert cli("data env=file env.path=logs.csv").refused("logs.csv", *words)


def test_a_folders_files_may_be_saved_in_different_ways_and_a_fault_names_its_own(cli):
    def write(number, rows, before="", header=HEADER, **form):
        Path(f"runs/{number}.csv").write_text(before + text(rows, header, **form))

    Path("runs").mkdir()
    write(1, ROWS[:2])
    write(2, ROWS[2:3], "A title\n\n", separator=";")
    write(3, [])
    write(10, [row[::-1] for row in ROWS[3:]], header=[name.upper() for name in HEADER[::-1]])
    assert load(name="runs").content_hash == load(text()).content_hash
    for column, value, words in (("reward", "much", "'reward'"), ("propensity", "0.75,9", "no name")):
        write(2, changed(2, column, value)[2:3], "A title\n\n")
        assert cli("data env=file env.path=runs").refused("2.csv, row 4", words)
    write(2, ROWS[2:3], header=[*HEADER[:3], "place", *HEADER[4:]])
    assert cli("data env=file env.path=runs").refused("2.csv and the files before it", "'place'")


def test_limits_are_stated(monkeypatch):
    monkeypatch.setattr(log, "MOST_ROWS", 4)
    with pytest.raises(InputError, match="the limit is 4"):
        load(text())


def test_whole_numbers_are_a_stated_guess_and_labels_keep_their_gaps(cli):
    Path("logs.csv").write_text(
        "episode,x,action,reward\n" + "".join(f"{i // 2},{i},{[0, 2, 3][i % 3]},1\n" for i in range(12))
    )
    assert "taken as discrete" in cli("data env.path=logs.csv").err
    assert not cli("data env.path=logs.csv env.action_type=continuous").result["discrete"]
    path = cli("train env.path=logs.csv algo=cql steps=5").result["policies"][0]["path"]
    assert set(offrl.load_policy(path).act(np.linspace(-99, 99, 50)[:, None])) <= {0, 2, 3}


def test_rows_after_the_last_flag_are_kept_as_an_unfinished_episode():
    episodes = load("x,action,reward,terminal\n1,0.5,1,0\n2,0.5,1,1\n3,0.1,7,0\n")
    assert (episodes.transitions, episodes.finished.tolist()) == (3, [True, False])


def test_data_says_what_was_understood(cli):
    Path("my logs (1), é.csv").write_text(text())
    outcome = cli("data env=file", "env.path=my logs (1), é.csv")
    found = outcome.result
    assert [found[key] for key in ("episodes", "transitions", "obs_dim", "discrete")] == [3, 6, 3, True]
    assert found["mean_return"] == pytest.approx(6.25 / 3)
    assert all(words in outcome.out for words in ("room (text)", "heat (2)", "reward = reward", "no simulator"))


def test_cloning_keeps_the_logs_units():
    rng = np.random.default_rng(0)
    sensors = rng.normal(1000, 3, (4000, 2))
    actions = (40 + 6 * (sensors - 1000) * [1, -1]).clip(0, 80)
    table = {"episode": np.arange(4000) // 20, "t1": sensors[:, 0], "t2": sensors[:, 1], "reward": np.ones(4000)}
    table |= {"action_a": actions[:, 0], "action_b": actions[:, 1]}
    result = offrl.train(env={"name": "file", "data": table}, algo="bc", steps=1500)
    errors = np.abs(offrl.load_policy(result["policies"][0]["path"]).act(sensors) - actions)
    assert np.quantile(errors, 0.99) < 2
