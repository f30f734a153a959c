import json
from pathlib import Path

import pytest
from helpers import CPU, PENDULUM, QUICK, QUICK_FQE, assert_same_weights

from offrl.engine import runtime
from offrl.pipeline import training
from offrl.store.policy_file import read_policy
from offrl.store.pool import Pool

SMALL = f"{PENDULUM} algo.hidden=[8] algo.batch=16 steps=10 snapshots=1"


def results(outcome):
    return [json.loads(path.read_text()) for path in sorted(outcome.folder.glob("*/result.json"))]


def test_a_sweep_fuses_and_each_job_gets_its_own_result(cli):
    outcome = cli(f"train --multirun algo=td3_bc,iql seed=0,1,2,3 algo.lr=1e-4,3e-4 {SMALL}")
    assert "16 jobs in 2 tasks" in outcome.err and [result["members"] for result in results(outcome)] == [8] * 16
    config, fused = (json.loads((outcome.folder / "13" / name).read_text()) for name in ("config.json", "result.json"))
    assert (config["algo"]["name"], config["seed"], config["algo"]["lr"]) == ("iql", 2, 3e-4)
    (alone,) = cli(f"train algo=iql seed=2 algo.lr=3e-4 root=alone {SMALL}").result["policies"]
    assert alone["id"] == fused["policies"][0]["id"]
    assert_same_weights(*(read_policy(Path(policy["path"])) for policy in (alone, fused["policies"][0])), 1e-5)

    cli(f"evaluate {QUICK_FQE}")
    rows = cli("report").result["comparison"]
    assert [row["seeds"] for row in rows] == [4] * 4
    assert all(cell["low"] < cell["value"] < cell["high"] for row in rows for cell in row["values"].values())


def test_a_finished_sweep_trains_nothing(cli, monkeypatch):
    line = f"train --multirun algo=bc seed=0,1 {SMALL}"
    first = results(cli(line))
    monkeypatch.setattr(training, "train_populations", None)
    assert [result["policies"] for result in results(cli(line))] == [result["policies"] for result in first]


def test_a_population_too_large_for_memory_is_split(cli, monkeypatch):
    monkeypatch.setattr(runtime, "CPU_POPULATION_BYTES", 12_000)
    assert {result["members"] for result in results(cli(f"train --multirun algo=bc seed=range(8) {SMALL}"))} == {2}


def test_several_devices_each_get_a_process(cli, monkeypatch):
    monkeypatch.setattr(runtime.Runtime, "spread", lambda self: [CPU, CPU])
    assert [result["members"] for result in results(cli(f"train --multirun algo=bc seed=range(4) {SMALL}"))] == [2] * 4


def test_a_failed_job_is_reported_with_its_overrides_and_the_rest_finish(cli):
    outcome = cli(f"train --multirun algo=bc algo.lr=1e-3,-1,1e-4 {SMALL}")
    assert outcome.status == 1 and len(results(outcome)) == 2
    assert outcome.err.index("job 1 failed (algo=bc algo.lr=-1") < outcome.err.index("Training")


def test_joblib_runs_fused_tasks_and_shards(cli):
    launcher = "--multirun hydra/launcher=joblib hydra.launcher.n_jobs=2"
    assert [r["members"] for r in results(cli(f"train {launcher} algo=bc,ddpg seed=0,1 {SMALL}"))] == [2] * 4
    assert len(results(cli(f"evaluate {launcher} shards=2 {QUICK_FQE}"))[0]["estimates"]) == 4
    line = "method=ssr env=sepsis env.patients=80 candidates=chain"
    (sharded,) = results(cli(f"select {launcher} shards=2 {line}"))
    assert sharded["selected"] == cli(f"select {line} root=alone").result["selected"]


def test_curves_go_to_tensorboard_on_request(cli):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    (folder,) = (cli(f"train {PENDULUM} {QUICK} tensorboard=true").folder / "tensorboard").iterdir()
    pool = Pool.open(*Pool.folders(Path("outputs")))
    logged = [event.value for event in EventAccumulator(str(folder)).Reload().Scalars("critic_loss")]
    assert logged == pytest.approx(pool.curves.read()[f"{folder.name}/critic_loss"].tolist())


def test_a_learner_may_live_outside_the_package(cli, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("from offrl.algos.bc import BC\nclass Mine(BC): pass\n")
    (tmp_path / "configs" / "algo").mkdir(parents=True)
    (tmp_path / "configs/algo/mine.yaml").write_text("defaults: [bc, _self_]\nname: mine\n_target_: mine.Mine\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert cli(f"train --config-dir configs algo=mine {SMALL}").result["policies"][0]["id"].startswith("mine-")
