"""What a release stored still opens. The files under stored/ are never rewritten."""

import json
import shutil

import numpy as np
import pytest
from helpers import REPOSITORY

import offrl

STORED = REPOSITORY / "tests" / "stored" / "format1"
ACTED = json.loads((STORED / "actions.json").read_text())


@pytest.mark.parametrize("name", ACTED)
def test_a_policy_acts_as_it_did(name):
    policy = offrl.load_policy(STORED / f"{name}.safetensors")
    actions = policy.act(ACTED[name]["observations"], np.full((4, policy.policy.noise_dim), 0.25))
    np.testing.assert_allclose(actions, ACTED[name]["actions"], atol=1e-4)


def test_a_pool_and_its_unfinished_study_go_on(cli):
    shutil.copytree(STORED, "outputs")
    (pool,) = cli("list").result["pools"]
    assert (len(pool["policies"]), pool["estimates"]) == (6, {"wis": 1})
    asked = cli("ask study=trial").result
    assert [episode["return"] for episode in asked["episodes"]] == [1, 201] and len(asked["next"]) == 1
    assert cli("select method=ope").result["true_value"] == pytest.approx(201)


def test_default_work_keeps_the_id_that_the_first_release_gave_it(cli):
    """So stored runs are found. They may be bfloat16's, so a job that insists on float32 must not find them."""
    shutil.copytree(STORED, "outputs")
    line, released = "train algo=planner algo.lookahead=4", "planner-s0-421c81be1c-1"
    assert cli(line).result["policies"][0]["id"] == released
    assert cli(f"{line} precision=float32").result["policies"][0]["id"] != released
