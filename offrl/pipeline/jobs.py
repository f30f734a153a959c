"""Each command's options. The command line takes its defaults and its help from here, so this file imports no torch."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from offrl.core.settings import Count, Natural, Seed, Settings

MOST_EPISODES, MOST_TRIALS = 100_000, 100_000
Choice = str | dict[str, Any]  # a name, or a mapping with `name` and the options to change


def option(default: Any, description: str, **rules: Any) -> Any:
    return Field(default, description=description, **rules)


class Job(Settings):
    example: ClassVar[str]
    env: Choice | None = option(None, "the task and its logs; by default the only pool in root")
    pool: str | None = option(None, "a pool's name, instead of env")
    root: str = option("outputs", "the folder of pools")
    out: str | None = option(None, "where results go; by default a new folder in the pool")


class Computing(Job):
    seed: Seed = option(0, "of training, splits and online episodes")
    device: str = option("auto", "auto, cpu, cuda or cuda:N")
    precision: Literal["auto", "float32", "bfloat16"] = option(
        "auto", "of hidden layers in training; auto is bfloat16 where the hardware has it"
    )
    shards: Count = option(1, "with --multirun and a launcher, spread one job over this many tasks")
    shard: Natural | None = option(None, "do only this share of the work, and write no result")


class Training(Computing):
    algo: Choice | None = option(None, "one learner; its options are algo.lr= and so on")
    candidates: Choice | None = option(None, "a grid of learners, instead of algo")
    steps: Count | None = option(None, "gradient updates; by default the paper's on a GPU, and fewer on a CPU")
    snapshots: Count | None = option(None, "policies kept per run; by default 10 for algo, 1 for candidates")


class DataJob(Job):
    """Check logs, and say what was understood."""

    example = "offrl data env=file env.path=logs.csv"


class CollectJob(Job):
    """Make logs with a simulator."""

    example = "offrl collect env=hopper-medium"


class TrainJob(Training):
    """Train policies into a pool."""

    example = "offrl train --multirun env=hopper-medium algo=bcq,td3_bc seed=0,1,2"
    tensorboard: bool = option(False, "also write the curves for TensorBoard")


class Estimating(Computing):
    ope: Choice = option("auto", "the estimator; its options are ope.steps= and so on")
    more_ope: tuple[Choice, ...] = option((), "further estimators; ope=fqe,wis is short for it")


class EvaluateJob(Estimating):
    """Estimate every policy's value from the logs."""

    example = "offrl evaluate ope=fqe"


class Choosing(Estimating):
    method: Choice = option("auto", "how to choose; its options are method.repeats= and so on")
    budget: Annotated[int, Field(ge=0, le=MOST_EPISODES)] | None = option(
        None, "online episodes; by default 50 for methods that spend them"
    )


class SelectJob(Training, Choosing):
    """Choose one policy, and write regret curves and a report."""

    example = "offrl select method=aops,ope budget=50"
    compare: tuple[Choice, ...] = option((), "further methods, on the same luck; method=aops,ope is short for it")
    confirm: Natural = option(0, "episodes of the budget kept for measuring the winner")
    holdout: Annotated[float, Field(ge=0, lt=1)] | None = option(
        None, "share of episodes kept for scoring the winner; by default 0.2 without a simulator"
    )
    truth: Literal["auto", "full", "none", True, False] = option(
        "auto", "full also trains what regret needs; none skips it"
    )
    truth_episodes: Count | None = option(None, "per policy; by default 100, or 20 on long tasks")
    replay: str | None = option(None, "an .npz of policies made elsewhere, instead of a pool")
    trials: Annotated[int, Field(ge=1, le=MOST_TRIALS)] = option(1, "repeats of the online selection")
    subset: Count | None = option(None, "policies drawn for each trial")


class RunJob(SelectJob):
    """Every stage: train, evaluate, select."""

    example = "offrl run env=hopper-medium algo=bcq method=aops budget=50"
    env: Choice | None = option(None, "the task and its logs; by default sepsis")
    experiment: Choice | None = option(None, "reproduce a published experiment instead")


class AskJob(Choosing):
    """Start or continue a study with a person in the loop: which policy to try next."""

    example = "offrl ask study=trial budget=20"
    study: str = Field(description="its name")


class TellJob(Job):
    """Record the return of an episode that `ask` proposed."""

    example = "offrl tell study=trial return=12.3"
    study: str = Field(description="its name")
    episode_return: float = Field(alias="return", description="the episode's return")
    episode: Count | None = option(None, "which episode; naming one that has a return corrects it")
    policy: str | None = option(None, "the policy that was run, if not the one proposed")


class ExportJob(Job):
    """Write a policy as ONNX, or a whole pool as a replay file."""

    example = "offrl export format=onnx"
    format: Literal["onnx", "replay"] = option("onnx", "onnx, or replay")
    policy: str | None = option(None, "an id or a path; by default the latest choice")
    ope: Choice = option("auto", "for replay: the estimator")
    episodes: Count = option(100, "for replay: returns stored per policy")
    device: str = option("auto", "auto, cpu, cuda or cuda:N")


class ReportJob(Job):
    """Write a pool's page: its latest study, and its runs compared over seeds."""

    example = "offrl report"
    study: str | None = option(None, "the study to show; by default the latest")


class ListJob(Job):
    """Show pools, and their policies, estimates and studies."""

    example = "offrl list"


JOBS: dict[str, type[Job]] = {
    "run": RunJob,
    "train": TrainJob,
    "evaluate": EvaluateJob,
    "select": SelectJob,
    "data": DataJob,
    "collect": CollectJob,
    "ask": AskJob,
    "tell": TellJob,
    "export": ExportJob,
    "report": ReportJob,
    "list": ListJob,
}
