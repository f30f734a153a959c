"""hdf5 and npz layouts, the real files where they are at hand, and downloads on loopback."""

import http.server
import io
import json
import socket
import threading
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pytest
from helpers import episodes_of, flat_logs, shared
from PIL import Image

from offrl.core.d4rl_names import DATASETS
from offrl.pipeline.catalogue import build


def load(path, **options):
    return build("env", {"name": "file", "path": path, **options}).load(Path("outputs")).episodes


def write_hdf5(target, arrays):
    with h5py.File(target, "w") as file:
        for name, array in arrays.items():
            file[name] = array


@pytest.mark.parametrize(
    ("name", "rows", "count", "terminals", "mean"),
    [
        ("d4rl_slices/hopper-medium-v2.npz", 9013, 21, 21, 1327.4),
        ("d4rl_slices/hopper-medium-expert-v2.npz", 11186, 16, 8, 2421.9),
        ("d4rl_slices/hopper-expert-v2.npz", 9803, 10, 1, 3550.1),
        ("d4rl_slices/walker2d-medium-v2.npz", 8761, 11, 3, 2605.7),
        ("d4rl_slices/halfcheetah-medium-v2.npz", 8991, 9, 0, 4865.8),
        ("d4rl_slices/halfcheetah-medium-replay-v2.npz", 9990, 10, 0, 2988.1),
        ("d3rlpy_v1/cartpole_v1.1.0.h5", 99866, 1582, 1448, 63.1),
        ("d3rlpy_v1/pendulum_v1.1.0.h5", 99500, 500, 0, -180.5),
        ("minari/D4RL/door/human-v2", 6729, 25, 0, 802.8),
    ],
)
def test_real_files_have_their_published_counts(name, rows, count, terminals, mean, cli):
    found = cli("data env=file", f"env.path={shared(name)}").result
    assert (found["transitions"], found["episodes"], found["terminals"]) == (rows, count, terminals)
    assert found["mean_return"] == pytest.approx(mean, abs=0.06)


@pytest.mark.parametrize(("name", "clicks"), [("bts", 69), ("random", 46)])
def test_open_bandit_logs_are_one_step(name, clicks):
    episodes = load(shared(f"tables/obd_men_{name}.csv"), columns={"action": "item_id", "reward": "click"})
    assert (len(episodes), episodes.rewards.sum(), len(episodes.spec.labels)) == (10_000, clicks, 34)


def test_the_heater_logs_load_once_they_have_a_reward():
    Path("runs").mkdir()
    for path in shared("tables/tclab").glob("*.csv"):
        pl.read_csv(path, infer_schema_length=None).with_columns(reward=-pl.col("T1")).write_csv(f"runs/{path.name}")
    episodes = load("runs", columns={"action": ["Q1", "Q2"]})
    assert sorted(episodes.lengths) == [900, 901, 901, 901] and not episodes.spec.discrete


def test_grouped_layouts_read_as_the_flat_one():
    flat, d3rlpy, robomimic = flat_logs(), {"num_episodes": 12, "version": "2.1"}, {}
    for index in range(12):
        part = {name: array[8 * index : 8 * index + 8] for name, array in flat.items()}
        d3rlpy |= {f"{name}_{index}": part[name] for name in ("observations", "actions", "rewards")}
        d3rlpy[f"terminated_{index}"] = part["terminals"][-1]
        demo = {"obs/b": part["observations"][:, 1:], "obs/a": part["observations"][:, 0], "dones": part["terminals"]}
        demo |= {"actions": part["actions"], "rewards": part["rewards"], "obs/camera": np.zeros((8, 6, 6, 3), np.uint8)}
        robomimic |= {f"data/demo_{index}/{name}": array for name, array in demo.items()}
    for name, arrays in (("flat", flat), ("d3rlpy", d3rlpy), ("robomimic", robomimic)):
        write_hdf5(f"{name}.hdf5", arrays)
        assert load(f"{name}.hdf5").content_hash == episodes_of(flat).content_hash
    assert load("robomimic.hdf5").spec.obs_names == ("a_0", "b_0", "b_1")


def minari_episode(observations):
    steps = {"actions": np.array([0, 1]), "rewards": np.array([1.0, 2]), "terminations": np.zeros(2, bool)}
    return {f"episode_0/{name}": array for name, array in (steps | observations).items()}


def test_minari_keeps_the_last_observation_and_the_order_of_keys():
    write_hdf5("main_data.hdf5", minari_episode({"observations/z": np.arange(3.0), "observations/a": np.ones((3, 2))}))
    episodes = load(".")
    assert episodes.spec.obs_names == ("a_0", "a_1", "z_0")
    assert episodes.frames[episodes.successor].tolist() == [[1, 1, 1], [1, 1, 2]]


def test_minaris_jpeg_frames_are_decoded():
    write_hdf5("main_data.hdf5", minari_episode({}))
    with h5py.File("main_data.hdf5", "a") as file:
        frames = file.create_dataset("episode_0/observations", (3,), h5py.vlen_dtype(np.uint8))
        for index in range(3):
            Image.new("RGB", (40, 32), (100 * index,) * 3).save(buffer := io.BytesIO(), "JPEG")
            frames[index] = np.frombuffer(buffer.getvalue(), np.uint8)
    episodes = load(".")
    assert episodes.spec.image == (1, 32, 40, 3) and episodes.frames.mean(1).tolist() == [0, 100, 200]


def test_no_successor_is_another_episodes_start():
    obs = np.array([0.0, 1, 2, 50, 51, 52, 53])
    flat = {
        "observations": obs,
        "next_observations": obs + 1,
        "actions": obs / 7,
        "rewards": obs,
        "terminals": obs == 53,
    }
    episodes = episodes_of(flat)
    assert episodes.lengths.tolist() == [3, 4]
    assert episodes.frames[episodes.successor, 0].tolist() == [1, 2, 3, 51, 52, 53, 53]
    twice = episodes.joined(episodes.take(np.array([1, 0])))
    assert twice.frames[twice.successor, 0].tolist() == [1, 2, 3, 51, 52, 53, 53, 51, 52, 53, 53, 1, 2, 3]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"rewards": np.r_[np.zeros(95), np.nan]}, ["rewards", "NaN", "row 95"]),
        ({"actions": np.zeros((90, 2))}, ["actions has 90 rows"]),
        ({"rewards": np.zeros((96, 2))}, ["rewards has shape"]),
        ({"observations": np.full((96, 8, 8), 0.5)}, ["a pixel from 0 to 255"]),
        ({"observations": np.array([{}] * 96)}, ["cannot be read"]),
    ],
)
def test_bad_arrays_are_refused(change, words, cli):
    np.savez("logs.npz", **flat_logs() | change)
    assert cli("train algo=bc env.path=logs.npz").refused(*words)
    assert not Path("outputs").exists()


@pytest.mark.parametrize("name", ["logs.npz", "logs.hdf5", "logs.parquet", "logs.xlsx"])
def test_a_truncated_file_is_refused(name, cli):
    table = pl.DataFrame({"action": [1], "reward": [1]})
    writers = {"npz": lambda path: np.savez(path, **flat_logs()), "hdf5": lambda path: write_hdf5(path, flat_logs())}
    (writers | {"parquet": table.write_parquet, "xlsx": table.write_excel})[name[5:]](name)
    Path(name).write_bytes(Path(name).read_bytes()[:-200])
    assert cli(f"data env.path={name}").refused(name, "truncated")


@pytest.fixture
def server():
    """Serves `files` on loopback. `missing` bytes are promised and never sent."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            served.asked.append(self.path)
            body = served.files.get(self.path)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Length", len(body or b"") + served.missing)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    served = http.server.HTTPServer(("127.0.0.1", 0), Handler)
    served.files, served.asked, served.missing = {}, [], 0
    served.option = f"env.url=http://127.0.0.1:{served.server_port}"
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    yield served
    served.shutdown()
    served.server_close()


def hdf5_bytes(arrays):
    write_hdf5(buffer := io.BytesIO(), arrays)
    return buffer.getvalue()


HOPPER = "/gym_mujoco_v2/hopper_medium-v2.hdf5"
HOPPER_FILE = hdf5_bytes(flat_logs() | {"observations": np.zeros((96, 11)), "actions": np.zeros((96, 3))})


def test_a_download_is_cached_and_a_different_hash_is_reported(server, cli):
    server.files[HOPPER] = HOPPER_FILE
    first, again = (cli("data env=hopper-medium", server.option) for _ in range(2))
    assert server.asked == [HOPPER] and Path("d4rl/hopper_medium-v2.hdf5").read_bytes() == HOPPER_FILE
    assert "differs from the recorded" in first.err and again.result["data"]["source"] == "d4rl"
    assert again.result["normalised_score"] == pytest.approx((again.result["mean_return"] + 20.272305) / 32.54572305)


@pytest.mark.parametrize(
    ("body", "missing"), [(None, 0), (HOPPER_FILE, 10), (b"<html>Sign in</html>", 0)], ids=range(3)
)
def test_a_failed_download_leaves_nothing_and_names_the_way_out(body, missing, server, cli):
    server.files[HOPPER], server.missing = body, missing
    outcome = cli("train algo=bc env=hopper-medium", server.option)
    assert outcome.refused("hopper_medium-v2.hdf5", str(Path("d4rl").absolute()), "env.source=collected")
    assert not list(Path("d4rl").glob("*")) and not Path("outputs").exists()


def test_a_closed_port_is_refused_too(cli):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        assert cli(f"data env=walker2d-medium-replay env.url={url}").refused("walker2d_medium_replay-v2.hdf5")


def test_a_minari_dataset_downloads_into_minaris_folder(server, cli):
    base = "/toy/resolve/main/walk-v0/data"
    server.files[f"{base}/main_data.hdf5"] = hdf5_bytes(minari_episode({"observations": np.eye(3)}))
    server.files[f"{base}/metadata.json"] = json.dumps({"action_space": '{"type": "Discrete"}'}).encode()
    assert cli("data env=minari env.id=toy/walk-v0", server.option).result["mean_return"] == 3
    assert Path("minari/toy/walk-v0/data/main_data.hdf5").exists()


def test_d4rl_names_have_d4rls_addresses():
    assert DATASETS["halfcheetah-random-v0"].address == "gym_mujoco/halfcheetah_random.hdf5"
    assert DATASETS["walker2d-medium-replay-v0"].address == "gym_mujoco/walker_mixed.hdf5"
    assert DATASETS["walker2d-medium-replay"].address == "gym_mujoco_v2/walker2d_medium_replay-v2.hdf5"


def test_collected_data_is_labelled_everywhere_and_reaches_its_level(cli):
    collected = cli("collect env=hopper-medium env.transitions=8000").result
    assert 35 < collected["normalised_score"] < 60
    outcome = cli("run env=hopper-medium env.source=collected algo=bc steps=2 ope=fqe ope.steps=2 budget=2 truth=none")
    assert outcome.result["data"]["source"] == "collected" and "collected by offrl" in outcome.out
    assert "collected by offrl" in (outcome.folder / "report.html").read_text()
    assert cli("data", f"env.path={collected['path']}").result["data"]["source"] == "collected"
    assert cli("collect env=walker2d-expert").refused("no walker2d policy good enough")
