"""What each command prints on standard output."""

from collections.abc import Callable
from typing import Any

from offrl.report.tables import as_text, number, with_interval
from offrl.report.wording import estimate_sentence

Result = dict[str, Any]
MOST_ROWS = 15


def _scored(value: float | None, score: float | None) -> str:
    return number(value) + ("" if score is None else f" (normalised score {score:.1f})")


def _fields(**lines: Any) -> list[str]:
    return [f"{name.replace('_', ' ').capitalize() + ':':<18}{text}" for name, text in lines.items() if text]


def _table(header: tuple[str, ...], rows: list[Any], most: int = MOST_ROWS) -> list[str]:
    return [as_text(header, rows[:most]), *[f"... and {len(rows) - most:,} more."] * (len(rows) > most)]


def _data(result: Result) -> list[str]:
    def spread(values: Result | None) -> str:
        return ", ".join(f"{name} {number(value)}" for name, value in (values or {}).items())

    if result["discrete"]:
        actions = "discrete: " + ", ".join(f"{a['label']} ({a['count']:,})" for a in result["actions"][:40])
    else:
        actions = "continuous: " + ", ".join(
            f"{a['name']} {number(a['min'])} to {number(a['max'])}" for a in result["actions"][:40]
        )
    names = [f"{name} (text)" if name in result["categories"] else name for name in result["observations"]]
    roles = (
        f"{role} = {', '.join(columns)}" for role, columns in result.get("roles", {}).items() if role != "observation"
    )
    return _fields(
        data=f"{result['data']['name']} ({result['data']['source']})",
        columns="; ".join(roles),
        observations=", ".join(names[:40]) + ", ..." * (len(names) > 40),
        actions=actions + ", ..." * (len(result["actions"]) > 40),
        episodes="{episodes:,}, of {transitions:,} transitions; {terminals:,} end in a terminal".format(**result),
        lengths=spread(result["lengths"]),
        returns=f"mean {_scored(result['mean_return'], result['normalised_score'])}; {spread(result['returns'])}",
        limits=("\n" + " " * 18).join(result["limits"]),
        saved=result.get("path"),
    )


def _train(result: Result) -> list[str]:
    first, diverged = result["policies"][0], sum(policy["status"] != "ok" for policy in result["policies"])
    return _fields(
        policies=f"{len(result['policies']) - diverged:,}" + f"; {diverged:,} more diverged" * bool(diverged),
        last_step=first["status"] == "ok" and first["path"],
        speed=result["steps"] > 1 and f"{result['updates_per_second']:,.0f} updates/s",
        resumed=result["resumed_from"]
        and (
            "already finished" if result["resumed_from"] >= result["steps"] else f"from step {result['resumed_from']:,}"
        ),
    )


def _evaluate(result: Result) -> list[str]:
    lines = []
    for name in dict.fromkeys(row["estimator"] for row in result["estimates"]):
        rows = sorted(
            (r for r in result["estimates"] if r["estimator"] == name),
            key=lambda r: (r["value"] is None, -(r["value"] or 0)),
        )
        cells = [(r["label"], with_interval(r["value"], r["low"], r["high"]), r["ess"]) for r in rows]
        width = 2 + any(row["ess"] is not None for row in rows)
        lines += _table(
            ("policy", name + " (proxy)" * rows[0]["proxy"], "effective sample size")[:width],
            [c[:width] for c in cells],
        )
        notes = [row["note"] for row in rows if row["note"]]
        lines += [f"{notes.count(note)} of {len(rows)}: {note}." for note in dict.fromkeys(notes)]
    return lines


def _selection(result: Result) -> list[str]:
    if "experiment" in result:
        return [result["text"]]
    lines, behaviour, methods = [], result["behaviour"], result["methods"]
    if len(methods) > 1 or methods[result["method"]]["trials"] > 1:
        rows = [
            (name, m["trials"], m["mean_regret"], m["regret_error"][-1], m["regret_area"])
            for name, m in methods.items()
        ]
        lines += [as_text(("method", "trials", "final regret", "standard error", "mean over the budget"), rows), ""]
    return lines + _fields(
        chosen=f"{result['label']} ({result['selected']})" if result["path"] else result["label"],
        why=result["why"],
        estimate=estimate_sentence(result),
        logged=behaviour and with_interval(behaviour["value"], behaviour["low"], behaviour["high"]),
        verdict=result["verdict"],
        below_floor="episodes_below_floor" in result
        and f"{result['episodes_below_floor']} of {result['episodes_spent']} episodes",
        true_value=result["true_value"] is not None and _scored(result["true_value"], result.get("normalised_score")),
        regret=result["regret"] is not None and number(result["regret"]),
        policy=result["path"],
        regret_plot=result.get("regret_plot"),
        report=result.get("report"),
    )


def _standing(result: Result) -> list[str]:
    lines = [f"Study {result['study']}: {result['episodes_spent']} of {result['budget']} episodes recorded."]
    if episode := result.get("recorded"):
        entry = next(entry for entry in result["episodes"] if entry["episode"] == episode)
        lines.append(
            f"Episode {episode}: {entry['policy']} returned {entry['return']:g}. "
            f"To correct it, tell again with episode={episode}."
        )
    if result["chance_best"] is not None:
        rows = sorted(result["policies"], key=lambda row: -row["posterior_mean"])
        cells = [
            (
                r["label"],
                r["episodes"],
                with_interval(r["posterior_mean"], r["low"], r["high"]),
                f"{r['chance_best']:.0%}",
            )
            for r in rows
        ]
        lines += _table(("policy", "episodes", "expected return [95%]", "chance of being best"), cells, 5)
    if result["done"]:
        return [*lines, "The study is finished.", *_selection(result)]
    lines += _fields(leader=f"{result['label']} ({result['selected']})")
    for entry in result["next"]:
        lines += _fields(
            run_next=f"episode {entry['episode']}: {entry['label']} ({entry['policy']})", policy=entry["path"]
        )
    return lines + _fields(
        then=f"offrl tell study={result['study']} return=..."
        if result["next"]
        else f"offrl ask study={result['study']}"
    )


def _list(result: Result) -> list[str]:
    pools = result["pools"]
    if not pools:
        return [f"{result['root']} holds no pool."]
    rows = [
        (
            p["name"],
            p["source"],
            p["episodes"],
            len(p["policies"]),
            len(p["diverged"]),
            ", ".join(p["estimates"]),
            len(p["studies"]),
        )
        for p in pools
    ]
    lines = [as_text(("pool", "source", "episodes", "policies", "diverged runs", "estimates", "studies"), rows)]
    if len(pools) > 1:
        return [*lines, "Add pool=NAME for its policies and studies."]
    measures, policies, studies = (pools[0][key] for key in ("estimates", "policies", "studies"))
    lines += [
        "",
        as_text(
            ("policy", "candidate", *measures),
            [(p["id"], p["label"], *map(p["values"].get, measures)) for p in policies],
        ),
    ]
    return lines + [
        "",
        as_text(("study", "method", "selected", "episodes"), [study.values() for study in studies]),
    ] * bool(studies)


def _report(result: Result) -> list[str]:
    def cell(found: Result | None) -> str:
        return with_interval(found["value"], found["low"], found["high"]) if found else number(None)

    rows = [
        (r["label"], r["seeds"], *(cell(r["values"].get(m)) for m in result["measures"])) for r in result["comparison"]
    ]
    return _table(("setting", "seeds", *result["measures"]), rows) + _fields(report=result["report"])


SUMMARIES: dict[str, Callable[[Result], list[str]]] = {
    "run": _selection,
    "select": _selection,
    "train": _train,
    "evaluate": _evaluate,
    "data": _data,
    "collect": _data,
    "ask": _standing,
    "tell": _standing,
    "export": lambda result: _fields(exported=result["path"]),
    "report": _report,
    "list": _list,
}


def summarise(command: str, result: Result) -> str:
    if not result:
        return "This shard is done. Once all are, repeat the command without shard=."
    collected = result.get("data", {}).get("source") == "collected" and command not in ("data", "collect")
    lines = SUMMARIES[command](result) + _fields(
        data=collected and "collected by offrl, not a published dataset", results=result.get("out")
    )
    # Names from users' files must not reach the terminal as control codes.
    return "".join(char if char == "\n" or char.isprintable() else " " for char in "\n".join(lines))


def headline(command: str, result: Result) -> str:
    """One job's cell in a sweep's table."""
    if command == "train":
        return f"{result['policies'][0]['id']} {result['policies'][0]['status']}"
    if "selected" in result:
        return f"{result['label']}: estimate {number(result['estimate'])}, true value {number(result['true_value'])}"
    return "done"
