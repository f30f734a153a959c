"""The commands, as a user runs them."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import PENDULUM, QUICK, QUICK_FQE, REPOSITORY, shared

import offrl
from offrl.cli.helping import completions
from offrl.cli.main import run
from offrl.pipeline.jobs import JOBS


def test_train_evaluate_select_write_the_fixed_names(cli):
    trained = cli(f"train {PENDULUM} {QUICK}").result
    assert [policy["step"] for policy in trained["policies"]] == list(range(20, 0, -2))
    assert trained["updates_per_second"] > 0 and trained["resumed_from"] == 0
    assert all(Path(policy["path"]).is_absolute() and policy["status"] == "ok" for policy in trained["policies"])
    estimates = cli(f"evaluate {QUICK_FQE}").result["estimates"]
    assert len(estimates) == 10 and estimates[0].keys() >= {"policy", "estimator", "value", "low", "high", "proxy"}

    outcome = cli("select method=aops,aops_plus,ope budget=6 confirm=2 truth_episodes=3")
    found = outcome.result
    assert (found["method"], found["episodes_spent"], found["interval"]) == ("aops", 6, "online")
    assert found["regret"] == pytest.approx(max(row["true_value"] for row in found["policies"]) - found["true_value"])
    assert offrl.load_policy(found["path"]).act(np.zeros((4, 3))).shape == (4, 1)
    rows = list(csv.DictReader((outcome.folder / "regret.csv").read_text().splitlines()))
    assert list(rows[0]) == ["method", "trial", "episodes", "regret"]
    assert [(r["method"], r["episodes"]) for r in rows] == [(m, str(n)) for m in found["methods"] for n in range(7)]
    assert (outcome.folder / "regret.png").read_bytes().startswith(b"\x89PNG")
    assert not re.search(r'(src|href)="(?!data:)|<script', (outcome.folder / "report.html").read_text())
    assert json.loads((outcome.folder / "provenance.json").read_text())["data_hash"] == found["data"]["data_hash"]
    assert cli("select method=aops budget=0 truth=none").result["selected"] == found["methods"]["ope"]["selected"]


def test_real_d4rl_transitions_go_through_every_stage(cli):
    path = shared("d4rl_slices/hopper-medium-v2.npz")
    assert "Using d4rl physics" in cli(f"train {QUICK} env.gym_id=Hopper-v4", f"env.path={path}").err
    found = cli(f"select method=aops budget=10 truth_episodes=2 {QUICK_FQE}").result
    assert found["normalised_score"] == pytest.approx(100 * (found["true_value"] + 20.272305) / 3254.572305)


def test_the_cpu_default_is_printed_beside_the_papers(cli):
    assert (
        "5 steps (the default on a CPU; the paper's is 1,000,000)"
        in cli(f"train {PENDULUM} algo=bcq algo.cpu_steps=5 device=cpu").err
    )


def test_size_follows_the_device_and_an_override_wins(cli):
    def settings(line):
        folder = cli(f"train {PENDULUM} algo=edac steps=1 device=cpu {line}").folder
        return json.loads((folder / "config.json").read_text())["resolved"]["candidates"][0]["settings"]["hidden"]

    assert list(map(settings, ["", "algo.size=published", "algo.hidden=[5]"])) == [[64, 64], [256] * 3, [5]]


def test_refits_use_the_stored_transitions_of_online_episodes(cli, tmp_path):
    line = "run env=sepsis env.patients=30 candidates=chain method=aops_plus budget=12 method.refit_every=4"
    first = cli(line).result
    assert len(list(tmp_path.glob("outputs/*/studies/*/transitions/*"))) == 12
    assert cli(line).result["episodes"] == first["episodes"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("trian", ["Did you mean train?"]),
        ("train algo=mapel", ["Did you mean maple?"]),
        ("train env=hoper-medium", ["Did you mean hopper-medium?"]),
        ("train algo=bcq algo.rl=1", ["algo.rl is not an option"]),
        ("train algo=bcq algo.lr=-1", ["algo.lr=-1"]),
        ("train algo=bcq algo.lr=nan", ["algo.lr=nan"]),
        ("train algo=mopo algo.model.members=0", ["algo.model.members=0"]),
        ("train algo=planner", ["cannot learn continuous"]),
        ("train steps=0", ["steps=0"]),
        ("train seed=0,1", ["--multirun"]),
        ("train --steps 5", ["steps=VALUE"]),
        ("train device=cuda:7", ["device=auto"]),
        ("train env=file env.path=nowhere.csv", ["does not exist"]),
        ("train env=gym env.gym_id=Nothing-v0", ["cannot be made"]),
        ("select budget=-1", ["budget=-1"]),
        ("select budget=2 confirm=3", ["confirm=3"]),
        ("select subset=99", ["subset=99"]),
        ("select replay=nowhere.npz", ["does not exist"]),
        ("evaluate ope=wis", ["ope=fqe"]),
        ("evaluate root=empty", ["holds no pool"]),
        ("tell study=none return=1", ["no study=none"]),
        ("ask study=../up", ["plain name"]),
        ("export policy=nothing", ["policy=nothing"]),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(line, words, cli):
    cli(f"train {PENDULUM} {QUICK} snapshots=2")
    before = {path: path.read_bytes() for path in Path("outputs").rglob("*") if path.is_file()}
    assert cli(line).refused(*words)
    assert {path: path.read_bytes() for path in Path("outputs").rglob("*") if path.is_file()} == before


def test_several_pools_are_listed_rather_than_guessed_among(cli):
    for env in ("sepsis", "chain"):
        cli(f"train env={env} algo=planner")
    assert cli("evaluate").refused("several pools", "chain-", "sepsis-")
    assert [len(pool["policies"]) for pool in cli("list").result["pools"]] == [1, 1]


def test_a_diverged_run_is_reported_and_never_selected(cli):
    assert cli(f"train --multirun {PENDULUM} {QUICK} snapshots=1 algo.lr=1e-3,1e30").err.count("diverged") == 1
    assert len(cli(f"select method=ope truth=none {QUICK_FQE}").result["policies"]) == 1


def test_names_from_files_stay_text(cli):
    names = ["<script>alert(1)</script>", "=cmd|' /C calc'!A0", "$x^{$ \x1b[31m"]
    rng = np.random.default_rng(0)
    np.savez(
        "<b>.npz",
        names=names,
        ope=[3, 2, 1],
        actions=rng.random((3, 4, 1)),
        returns=rng.random((3, 9)) + 9 * np.eye(3, 1),
    )
    outcome = cli("select replay=<b>.npz budget=6 trials=2")
    page = (outcome.folder / "report.html").read_text()
    assert outcome.result["selected"] == names[0] and "&lt;script&gt;" in page
    assert "<script" not in page and "<b>" not in page and "\x1b" not in outcome.out
    from offrl.report.tables import as_csv

    assert as_csv(["name"], [[names[1]]]).splitlines()[1].startswith("'=")


def test_a_pool_written_out_replays_with_its_own_truth(cli):
    cli("train env=chain candidates=chain")
    path = cli("export format=replay episodes=3").result["path"]
    assert cli(f"select replay={path} budget=10").result["true_value"] == pytest.approx(201)


def test_a_study_by_hand(cli):
    cli("train env=chain candidates=chain")
    asked = cli("ask study=trial budget=6").result
    assert cli("ask study=trial").result["next"] == asked["next"]
    assert cli("tell study=trial return=1,5").refused("decimal point")
    for episode in range(6):
        (proposal,) = offrl.ask(study="trial")["next"]
        offrl.tell(9999 if episode == 1 else 5 * ("lookahead=6" in proposal["label"]) + episode / 10, study="trial")
    assert cli("tell study=trial return=3").refused("budget is spent", "episode=N")
    found = cli("tell study=trial episode=2 return=0.1").result
    assert found["done"] and found["episodes"][1]["return"] == 0.1 and found["episodes_spent"] == 6
    assert "lookahead=6" in found["label"] and found["chance_best"] > 0.8
    assert found["label"] in (cli("report").folder / "report.html").read_text()


@pytest.mark.parametrize("command", JOBS)
def test_help_names_every_option_with_an_example_that_parses(command, capsys):
    assert run([command, "--help"]) == 0
    shown = capsys.readouterr().out
    assert JOBS[command].example in shown and "root=outputs" in shown
    assert run([*shlex.split(JOBS[command].example)[1:], "--cfg", "job"]) == 0


def test_help_loads_no_torch():
    code = "import sys; from offrl.cli.main import run; run(['train', '--help']); sys.exit('torch' in sys.modules)"
    assert (
        "maple_200" in subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    )


def test_completion_in_a_real_shell():
    assert completions("offrl train algo=iql algo.exp") == ["algo.expectile="]
    script = 'eval "$(offrl -sc install=bash)"; COMP_LINE="offrl train algo=map"; COMP_POINT=20'
    script += "; _offrl; echo ${COMPREPLY[@]}"
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    found = subprocess.run(["bash", "-c", script], env=os.environ | path, capture_output=True, text=True, check=True)
    assert found.stdout.split() == ["maple", "maple_200"]


def test_the_tutorial_runs_as_written(capsys):
    commands = re.findall(r"^    ((?:offrl|python) .*)$", (REPOSITORY / "docs" / "tutorial.md").read_text(), re.M)
    assert len(commands) > 6
    for program, *words in map(shlex.split, commands):
        if program == "python":
            subprocess.run([sys.executable, *words], check=True, capture_output=True)
        else:
            assert run(words) == 0, capsys.readouterr().err
    result = json.loads(next(Path("outputs").glob("*/results/run-001/result.json")).read_text())
    assert (result["interval"], result["true_value"], result["improves"]) == ("holdout", None, True)
    assert list(Path().rglob("policy.onnx"))


def test_a_wheel_runs_from_another_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    subprocess.run([sys.executable, "-m", "zipfile", "-e", *tmp_path.glob("*.whl"), "site"], check=True)
    code = "import offrl; print(offrl.__file__, offrl.run(env='chain', candidates='chain', budget=5)['true_value'])"
    found = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": "site"}, capture_output=True, text=True
    )
    assert found.stdout.split() == [str(tmp_path / "site/offrl/__init__.py"), "201.0"], found.stderr
    assert (tmp_path / "site/offrl/envs/behaviour/hopper/medium.safetensors").exists()
