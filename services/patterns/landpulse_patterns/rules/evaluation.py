"""Evaluating a pattern's functions in many windows at once, and the score of Table A3.

Truth has three values, ordered so that `and` is the minimum, `or` the maximum and `not` the
mirror image (Kleene's logic). A rule about streets is unknown in a window that has none.
"""

import math
from functools import partial

import numpy as np
from numpy.typing import NDArray

from landpulse_patterns.language.pattern import (
    Component,
    Formula,
    Function,
    Logic,
    Pattern,
    Rule,
    Source,
)
from landpulse_patterns.rules import measures
from landpulse_patterns.rules.contents import WindowContents
from landpulse_patterns.rules.crowds import CROWD, thinned
from landpulse_patterns.windows.geometry import Indices, Mask, Shapes
from landpulse_patterns.windows.nearby import Windows
from landpulse_shared.grid import Floats

__all__ = ["FAILS", "HOLDS", "UNKNOWN", "Evaluation", "States", "layers_of"]

FAILS, UNKNOWN, HOLDS = 0, 1, 2
States = NDArray[np.int8]


def layers_of(rule: Rule) -> list[Source]:
    """The sources besides places that a rule is about."""
    return [source for operand in rule.operands for source in operand.sources if source != "places"]


class Evaluation:
    """The states of a pattern's functions in some windows, each worked out only if needed."""

    def __init__(self, pattern: Pattern, contents: WindowContents) -> None:
        self.pattern, self.contents = pattern, contents
        self._count = len(contents.windows.starts) - 1
        self.states: dict[Function, States] = {}

    def run(self, which: Indices, thorough: bool = False) -> Indices:
        """Evaluate the windows `which`, and give those where no core function fails.

        Unless `thorough`, a window is left as soon as one does, and its other functions fail.
        """
        standing = which
        for function in self.pattern.functions:
            states = self.states[function] = np.zeros(self._count, dtype=np.int8)
            rows = which if thorough else standing
            states[rows] = self.formula(function.formula, rows, lenient=not function.core)
            if function.core:
                standing = standing[states[standing] != FAILS]
        return standing

    def possible(self, which: Indices) -> Indices:
        """The windows where no core function is sure to fail on what their contents show."""
        for function in self.pattern.functions:
            states = self.states[function] = np.full(self._count, UNKNOWN, dtype=np.int8)
            if function.core:
                states[which] = self.formula(function.formula, which, lenient=False)
                which = which[states[which] != FAILS]
        return which

    def scores(self, standing: Indices) -> Floats:
        """The weighted share that holds of the secondary functions that are known.

        It is 0 outside `standing`. With no such function it is 1 if the core holds, or else NaN.
        """
        held, known, sure = np.zeros(len(standing)), np.zeros(len(standing)), np.True_
        for function, everywhere in self.states.items():
            states = everywhere[standing]
            if function.core:
                sure = sure & (states == HOLDS)
            held += function.weight * (states == HOLDS)
            known += function.weight * (states != UNKNOWN)
        scores = np.zeros(self._count)
        scores[standing] = np.divide(held, known, out=np.where(sure, 1.0, np.nan), where=known > 0)
        return scores

    def formula(self, formula: Formula, which: Indices, lenient: bool) -> States:
        """With `lenient`, a core function that is unknown blocks nothing: it counts as holding."""
        if not len(which):
            return np.empty(0, dtype=np.int8)
        if isinstance(formula, Function):
            states = self.states[formula][which]
            return (states != FAILS) * np.int8(HOLDS) if lenient and formula.core else states
        if isinstance(formula, Logic):
            return self._logic(formula, which, lenient)
        known = self.knows(formula, which)
        states = np.full(len(which), UNKNOWN, dtype=np.int8)
        if len(rows := which[known]):
            states[known] = formula.bounds.admit(self.measure(formula, rows)) * np.int8(HOLDS)
        return states

    def _logic(self, logic: Logic, which: Indices, lenient: bool) -> States:
        states = self.formula(logic.parts[0], which, lenient)
        if logic.operator == "not":
            return HOLDS - states
        settled, join = (FAILS, np.minimum) if logic.operator == "and" else (HOLDS, np.maximum)
        for part in logic.parts[1:]:
            rows = (states != settled).nonzero()[0]
            states[rows] = join(states[rows], self.formula(part, which[rows], lenient))
        return states

    def knows(self, rule: Rule, which: Indices) -> Mask:
        """Which windows have the data that a rule is about."""
        measurable = self.contents.shapes is not None or rule.measure in ("count", "ratio")
        known = np.full(len(which), measurable)
        for source in layers_of(rule):
            known &= self.contents.known[source][which] if source in self.contents.known else False
        return known

    def count(self, component: Component, which: Indices) -> Floats:
        return measures.count(self.contents.windows, which, self.contents.mask(component))

    def measure(self, rule: Rule, which: Indices, exact: bool = False) -> Floats:
        """A rule's measure: `exact`, or only as far as it takes to place it against the bounds."""
        if rule.measure == "count":
            return self.count(rule.operands[0], which)
        if rule.measure == "ratio":
            above, below = (self.count(operand, which) for operand in rule.operands)
            with np.errstate(divide="ignore", invalid="ignore"):
                return above / below
        windows, shapes = self.contents.windows, self.contents.shapes
        assert shapes is not None, "`knows` keeps these rules from contents that only count"
        a, b = self.contents.mask(rule.operands[0]), self.contents.mask(rule.operands[-1])
        measured = partial(_between, rule, exact, windows, shapes)
        crowded = windows.starts[which + 1] - windows.starts[which] > CROWD
        found, ones = np.empty(len(which)), np.ones(len(a))
        found[~crowded] = measured(which[~crowded], (a, ones), (b, ones))
        for i in np.flatnonzero(crowded):
            members = windows.members[windows.starts[which[i]] : windows.starts[which[i] + 1]]
            few = (thinned(shapes, members, component) for component in (a, b))
            found[i] = measured(which[i : i + 1], *few)[0]
        return found


def _between(
    rule: Rule,
    exact: bool,
    windows: Windows,
    shapes: Shapes,
    which: Indices,
    first: tuple[Mask, Floats],
    second: tuple[Mask, Floats],
) -> Floats:
    """A measure of pairs. Each operand comes with how many each of its members stands for."""
    low, high = float(rule.bounds.low), float(rule.bounds.high)
    least, most = (low if low > -math.inf else high), (high if high < math.inf else low)
    if exact:
        least, most = -1.0, math.inf
    metres, enough = (max(most, 0.0), least) if rule.measure == "distance" else (rule.metres, most)
    return measures.between(rule.measure, windows, which, shapes, (*first, *second), metres, enough)
