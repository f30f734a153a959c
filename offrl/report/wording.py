"""Sentences that the terminal and the page share."""

from typing import Any

from offrl.report.tables import with_interval

INTERVALS = {
    "holdout": "from episodes reserved before any fitting",
    "online": "from episodes run after the choice was made",
    "posterior": "the posterior after the online episodes",
    "selection_biased": "the estimate that chose it, so too high on average",
}


def estimate_sentence(result: dict[str, Any]) -> str:
    remarks = [INTERVALS[result["interval"]]]
    if result["low"] is not None:
        remarks[0] = f"95% interval; {remarks[0]}"
    if result["proxy"]:
        remarks.append("a proxy, not a return")
    if result["ess"] is not None:
        remarks.append(f"effective sample size {result['ess']:.1f}")
    if result["note"]:
        remarks.append(result["note"])
    return f"{with_interval(result['estimate'], result['low'], result['high'])} ({'; '.join(remarks)})"
