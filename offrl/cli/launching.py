"""Tasks handed to one of Hydra's launchers, such as submitit for SLURM or joblib."""

import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException
from omegaconf.errors import OmegaConfBaseException

from offrl.cli.arguments import Arguments, quoted
from offrl.cli.tasks import Task
from offrl.core.configs import CONFIGS
from offrl.core.console import say
from offrl.core.errors import InputError

POLL_SECONDS = 1.0


def launch(tasks: list[Task], folder: Path, arguments: Arguments, report_failures: Callable[[], None]) -> None:
    """Hydra sees a sweep over task numbers, so one array task is one fused population."""

    def run_task(config: Any) -> None:
        tasks[config.task].run()

    ConfigStore.instance().store("offrl_launch", {"task": 0})
    words = ["offrl", "--multirun", *(["--config-dir", arguments.config_dir] if arguments.config_dir else [])]
    words += [
        f"task=range({len(tasks)})",
        f"hydra.sweep.dir={quoted(str(folder / 'launcher'))}",
        "hydra.output_subdir=null",
    ]
    words += ["hydra/job_logging=none", "hydra/hydra_logging=none", "hydra.job.name=offrl", *arguments.for_hydra]
    finished = threading.Event()

    def watch() -> None:
        while not finished.wait(POLL_SECONDS):
            report_failures()

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        with patch.object(sys, "argv", words), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
            hydra.main(str(CONFIGS), "offrl_launch", "1.3")(run_task)()
    except MissingConfigException as error:
        raise InputError(
            f"{error.missing_cfg_file} is not available. For slurm, slurm_gpu and joblib, install the `cluster` extra: "
            "pip install hydra-submitit-launcher hydra-joblib-launcher"
        ) from None
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(f"The launcher's settings are wrong: {str(error).splitlines()[0]}") from None
    except Exception as error:  # a task was killed, or the scheduler refused it; each job's folder tells which finished
        say(f"offrl: the launcher reported {type(error).__name__}: {str(error).strip()[:300]}")
    finally:
        finished.set()
        watcher.join()
