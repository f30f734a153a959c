"""SSR and the other selectors that need no episode."""

import numpy as np
import polars as pl
import pytest
from helpers import PENDULUM, QUICK, QUICK_FQE, episodes_of, fit

import offrl
from offrl.core.configs import choices
from offrl.envs import sepsis
from offrl.pipeline.catalogue import build
from offrl.store.pool import Pool

PLANNERS = "candidates=tabular candidates.families.bc=null candidates.families.bcq=null"


@pytest.mark.parametrize(("name", "count"), [("ssr", 5), ("one_split", 1), ("cv", 5), ("nested_cv", 10)])
def test_splits_divide_whole_episodes(name, count):
    splits = build("method", name).splits(np.arange(3, 23), seed=0)
    assert len({split.train.tobytes() for split in splits}) == count
    assert all(sorted([*split.train, *split.validation]) == list(range(3, 23)) for split in splits)
    if name == "cv":
        assert sorted(np.concatenate([split.validation for split in splits])) == list(range(3, 23))


def test_rankings_by_hand():
    scores = np.array([[9.0, 1, 5], [4, 4.5, 5], [np.nan] * 3, [-40, -41, -40]])
    assert build("method", {"name": "ssr", "rank_by": "value"}).ranking(scores).tolist() == [0, 1, 3, 2]
    assert build("method", "ssr").ranking(scores).tolist() == [1, 0, 3, 2]
    assert build("method", "ssr").contenders(scores) == [1, 0]


def test_auto_drops_the_hopeless_and_stops_when_settled():
    method = build("method", {"name": "ssr", "repeats": "auto"})
    going_on, more = method.next_round(np.array([[5.0, 6, 5], [6, 5, 4.9], [0, 0.1, 0]]), 15, 1.0)
    assert (going_on.tolist(), more) == ([True, True, False], 1)
    assert method.next_round(np.array([[5.0, 5.1, 5], [0, 0.1, 0]]), 15, 1.0)[1] == 0


def test_the_planner_keeps_to_supported_actions():
    actions = np.r_[np.zeros(20, int), np.ones(20, int), 2]
    logs = episodes_of({"observations": np.zeros(41), "actions": actions, "rewards": actions, "terminals": np.ones(41)})
    policies, _ = fit("planner", logs, [{"min_count": count, "min_share": 0} for count in (1, 5)])
    assert [policy.tensors["probabilities"].argmax().item() for policy in policies] == [2, 1]


def test_the_grids_have_their_sizes_and_families(cli):
    from offrl.pipeline.candidates import candidates_of
    from offrl.pipeline.jobs import TrainJob

    episodes, runtime = (
        episodes_of(sepsis.sepsis().play(sepsis.behaviour(), 50, 0)),
        offrl.engine.runtime.Runtime.of("cpu"),
    )
    paper, ours = (candidates_of(TrainJob(candidates=name), episodes, runtime) for name in ("sepsis_paper", "sepsis"))
    assert len(paper) == 539
    assert {c.algo for c in ours} == {"planner", "p_mdp", "bc", "bcq", "mbs_qi", "cql", "pois", "bc_pg"}


def test_the_same_logs_as_a_file_give_the_same_choice(cli, tmp_path):
    simulated = cli(f"select method=ssr env=sepsis {PLANNERS} truth=full").result
    logs = sepsis.sepsis().play(sepsis.behaviour(), 1000, 0)
    columns = dict(zip(sepsis.observed_variables(False), logs.pop("observations").T))
    columns |= {"action": logs["actions"], "reward": logs["rewards"], "terminal": logs["terminals"]}
    pl.DataFrame(columns | {"timeout": logs["timeouts"], "propensity": logs["propensities"]}).write_csv("logs.csv")
    from_file = cli(f"select method=ssr env=file env.path=logs.csv holdout=0 {PLANNERS}").result
    assert from_file["label"] == simulated["label"]
    obs = np.column_stack(list(columns.values())[:6])
    assert np.array_equal(*(offrl.load_policy(result["path"]).act(obs) for result in (simulated, from_file)))
    assert simulated["true_value"] > 0.17 and simulated["regret"] < 0.05
    assert (from_file["true_value"], from_file["regret"], from_file["interval"]) == (None, None, "selection_biased")


def test_all_offline_selectors_in_one_command_share_their_trainings(cli, tmp_path):
    names = "ssr,one_split,bca,cv,nested_cv,ope,td_error,q_value,q_peak,bvft,bvft_ope"
    result = cli(f"run env=sepsis env.patients=100 candidates=chain ope=wis method={names}").result
    assert list(result["methods"]) == names.split(",") and all(m["regret"] >= 0 for m in result["methods"].values())
    pool = Pool.open(*Pool.folders(tmp_path / "outputs"))
    assert len(pool.split_runs.read()) == 6 * (10 + 5)
    assert len(pool.policies()) == 6


def test_ssr_on_a_continuous_task_goes_on_to_spend_a_budget(cli):
    small = f"{PENDULUM} candidates=continuous steps=10 {QUICK_FQE} truth_episodes=2"
    result = cli(f"select method=ssr method.repeats=auto method.leaders=3 budget=6 {small}").result
    assert result["episodes_spent"] == 6 and len(result["policies"]) == 3 and result["regret"] is None


def test_td_error_says_that_it_cannot_rank_a_clone(cli):
    cli(f"train {PENDULUM} algo=bc steps=5 snapshots=1")
    assert cli("select method=td_error").refused("no Q-function", "ope=fqe")
    cli(f"train {PENDULUM} {QUICK} snapshots=1")
    outcome = cli("select method=td_error truth=none")
    assert outcome.result["selected"].startswith("td3_bc") and "no score to 1 of 2" in outcome.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("env=sepsis env.patients=3 method=ssr", ["cannot split", "method=ope"]),
        (f"{PENDULUM} method=ssr ope=wis", ["continuous", "ope=fqe"]),
        (f"{PENDULUM} method=ssr algo=bc ope=td_error", ["critic", "ope=fqe"]),
        (f"{PENDULUM} method=ssr candidates=sepsis", ["cannot learn continuous", "bcq"]),
        ("env=sepsis method=ssr ope=model", ["continuous actions", "ope=fqe"]),
    ],
)
def test_what_cannot_work_is_refused_before_any_training(line, words, cli, tmp_path):
    assert cli(f"select {line}").refused(*words)
    assert not list(tmp_path.glob("outputs/*/policies"))


def test_the_chain_theorem(cli):
    rows = cli("run experiment=chain_theorem experiment.datasets=120 experiment.repeats=[1,5]").result["rows"]
    one, five = (float(row["measured"].split()[0]) for row in rows)
    assert 15 < one < 35 and five < 3


SHORT = {
    "ssr": "datasets=2 patients=60 candidates=chain",
    "ssr_repeats": "datasets=2 sizes=[60] candidates=chain",
    "hopper_guides": "env.transitions=1500 snapshots=1 estimators=[td_error] candidates.families.td3_bc=null "
    "candidates.families.ddpg.set.steps=5",
    "scores": "tasks=[chain] learners=[bc,planner] steps=5",
    "maple_table": "tasks=[chain] learners=[cql] steps=5",
    "maple_ablation": "task.transitions=1000 models=[1] horizons=[2] steps=2 seeds=1 episodes=1",
    "extrapolation": "gym_id=InvertedPendulum-v5 steps=80 demonstrations=40 points=2 seeds=1 episodes=1",
}


@pytest.mark.parametrize("name", [n for n in choices("experiment") if n.startswith(tuple(SHORT)) and "full" not in n])
def test_a_cut_down_experiment_writes_its_table(name, cli):
    changes = SHORT[max((key for key in SHORT if name.startswith(key)), key=len)]
    outcome = cli(f"run experiment={name}", *(f"experiment.{change}" for change in changes.split()))
    assert len(outcome.result["rows"]) + 1 == len((outcome.folder / "table.csv").read_text().splitlines()) > 1


@pytest.mark.parametrize("name", choices("experiment"))
def test_every_preset_composes_as_the_python_api_reads_it(name, cli):
    from omegaconf import OmegaConf

    composed = OmegaConf.to_container(OmegaConf.create(cli(f"run experiment={name} --cfg job").out))["experiment"]
    assert build("experiment", composed) == build("experiment", name)
