"""One command line, from its words to its printed result."""

from omegaconf import OmegaConf

from offrl.cli.arguments import parse_arguments
from offrl.cli.composing import composer, expand
from offrl.cli.printing import summarise
from offrl.core.errors import InputError
from offrl.pipeline.jobs import JOBS


def execute(command: str, words: list[str]) -> int:
    arguments = parse_arguments(command, words)
    sweep = expand(arguments)
    with composer(command, arguments) as compose:
        if arguments.show_config:
            print("---\n".join(OmegaConf.to_yaml(compose(overrides)) for overrides in sweep), end="")
            return 0
        composed: list[dict | InputError] = []
        for overrides in sweep:
            try:
                JOBS[command].parse(config := compose(overrides))  # a typo should not wait for torch to load
                composed.append(config)
            except InputError as error:
                composed.append(error)
    first = composed[0]
    if isinstance(first, InputError) and all(isinstance(config, InputError) for config in composed):
        raise first
    if arguments.multirun:
        from offrl.cli.sweeping import run_sweep

        return run_sweep(command, sweep, composed, arguments)
    from offrl.cli.tasks import perform_one

    assert isinstance(first, dict)
    print(summarise(command, perform_one(command, first)))
    return 0
