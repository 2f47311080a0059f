"""Why a window scored as it did: each function's state, and the counts and distances behind it."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from landpulse_patterns.language.pattern import Formula, Function, Logic, Rule
from landpulse_patterns.rules.evaluation import FAILS, HOLDS, UNKNOWN, Evaluation, layers_of

__all__ = ["explain_pattern", "rounded"]

_STATES = {FAILS: "fails", UNKNOWN: "unknown", HOLDS: "holds"}
_ONLY = np.zeros(1, dtype=np.int64)


def rounded(score: float) -> float | None:
    return None if math.isnan(score) else float(np.round(score, 4))


def explain_pattern(evaluation: Evaluation) -> dict[str, Any]:
    """The score, functions and groups of the one window of an evaluation."""
    score = evaluation.scores(evaluation.run(_ONLY, thorough=True))[0]
    functions, earned = [], dict[str, float]()
    for function, (state,) in evaluation.states.items():
        evidence = dict(_evidence(evaluation, leaf) for leaf in _leaves(function.formula))
        functions.append(
            {
                "name": function.name,
                "title": function.title,
                "group": function.group,
                "core": function.core,
                "weight": function.weight,
                "state": _STATES[state],
                "evidence": list(evidence),
                "unmet": [line for line, unmet in evidence.items() if unmet],
            }
        )
        if function.weight:
            gained = function.weight if state == HOLDS and score > 0 else 0.0
            earned[function.group] = earned.get(function.group, 0.0) + gained
    total = sum(earned.values()) or 1.0
    groups = {group: rounded(weight / total) for group, weight in earned.items()}
    return {"score": rounded(score), "functions": functions, "groups": groups}


def _leaves(formula: Formula, negated: bool = False) -> Iterator[tuple[Rule | Function, bool]]:
    if isinstance(formula, Logic):
        for part in formula.parts:
            yield from _leaves(part, negated != (formula.operator == "not"))
    else:
        yield formula, negated


def _evidence(evaluation: Evaluation, leaf: tuple[Rule | Function, bool]) -> tuple[str, bool]:
    """What was found, and whether that is known to count against the function."""
    rule, negated = leaf
    if isinstance(rule, Function):
        state = evaluation.states[rule][0]
        doubt = "is unknown, which blocks nothing" if rule.core else "is unknown"
        found = f"{rule.title} {doubt if state == UNKNOWN else _STATES[state]}"
        return found, state == (HOLDS if negated else FAILS)
    if not evaluation.knows(rule, _ONLY)[0]:
        missing = " or ".join(sorted(set(layers_of(rule))))
        return (
            f"{' and '.join(rule.labels)}: unknown, as no {missing} are loaded around here",
            False,
        )
    value = float(evaluation.measure(rule, _ONLY, exact=True)[0])
    met = rule.bounds.admit(value) != negated
    verdict = "met" if met else "not met"
    need = f"{'anything but ' if negated else ''}{rule.bounds.text}"
    return f"{_finding(evaluation, rule, value)} (needs {need}: {verdict})", not met


def _finding(evaluation: Evaluation, rule: Rule, value: float) -> str:
    a, b = rule.labels[0], rule.labels[-1]
    match rule.measure:
        case "count":
            return f"{value:.0f} {a}"
        case "linked":
            return f"{value:.0f} {a} linked by steps of up to {rule.metres:g} m"
        case "contains":
            return f"{value:.0f} {b} inside {a}"
        case "distance" if value < math.inf:
            return f"{a} to {b} is {value:.0f} m at the closest"
        case "share" if not math.isnan(value):
            return f"{value:.0%} of {a} have {b} within {rule.metres:g} m"
    counts = [evaluation.count(operand, _ONLY)[0] for operand in rule.operands]
    found = f"{counts[0]:.0f} {a} to {counts[1]:.0f} {b}"
    if rule.measure == "ratio":
        return found + (f", a ratio of {value:.2f}" if math.isfinite(value) else "")
    return f"{found}, so no distance between them"
