"""Sites side by side, as one HTML page that needs no script and no network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from importlib.resources import files

import numpy as np

from landpulse_api.summaries.criteria import Criteria, Criterion, Summary, top_brands
from landpulse_api.summaries.drawings import Drawing, small_maps
from landpulse_api.summaries.ranking import Ranking
from landpulse_api.summaries.walks import DEFAULT_RADIUS, PACE
from landpulse_shared.results.columns import SHARE

__all__ = ["Report"]

# What one sheet of paper holds.
_SITES, _OTHERS, _CATEGORIES, _CHOSEN, _ROWS, _LETTERS = 5, 15, 8, 8, 5, 48
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


@dataclass(frozen=True)
class Report:
    names: Sequence[str]
    summaries: Sequence[Summary]
    ranking: Ranking | None
    radius: float | None
    walk: float | None
    attribution: Sequence[str]
    asked: Sequence[Criterion] = ()  # counts to show, beside those that are ranked by

    @cached_property
    def shown(self) -> list[int]:
        """The rows that stand side by side, of which `html` needs drawings."""
        return [row for row in self._order if self.summaries[row]["places"] is not None][:_SITES]

    @cached_property
    def _order(self) -> Sequence[int]:
        return self.ranking.order() if self.ranking else range(len(self.names))

    def html(self, drawings: Sequence[Drawing]) -> str:
        count = len(self.names)
        title = f"{count:,} site{'s' * (count != 1)} {'ranked' if self.ranking else 'compared'}"
        cards = "".join(map(self._card, self.shown, small_maps(drawings)))
        style = files(__package__).joinpath("report.css").read_text("utf-8")
        return (
            '<!doctype html>\n<html lang="en"><meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            f"<title>{title}</title><style>{style}</style>\n<h1>{title}</h1>"
            f'<p class="quiet">{escape(self._method())}</p>\n<div class="sites">{cards}</div>\n'
            f"{self._table() if self.shown else ''}{self._others()}"
            f"<footer>{escape(self._small_print())}</footer></html>\n"
        )

    def _method(self) -> str:
        if self.walk:
            minutes = f"{self.walk / PACE:.3g}"
            reach = f"within a {minutes}-minute walk ({self.walk:,.0f} m) along the streets"
        elif self.radius:
            reach = f"within {self.radius:,g} m"
        else:
            reach = f"within its own outline or radius, or else within {DEFAULT_RADIUS} m"
        text = f"Each site counts what lies {reach}."
        if self.ranking and self.ranking.like:
            return f"{text} The score is its likeness to the most similar site that does well."
        if self.ranking and self.ranking.criteria:
            weights = zip(self.ranking.criteria[:_CHOSEN], self.ranking.weights, strict=False)
            return f"{text} Weights: {', '.join(f'{c.title} {w:+g}' for c, w in weights)}."
        return text

    def _small_print(self) -> str:
        points = "Signed figures are points of the score, above or below the average site."
        scores = "Function scores run from 0 to 1. A dash means not known."
        credit = " · ".join(["Made with Landpulse", *self.attribution])
        return f"{points if self.ranking else ''} {scores} {credit}".strip()

    def _name(self, row: int) -> str:
        return _short(self.names[row])

    def _card(self, row: int, small_map: str) -> str:
        ranked = self.ranking.rows[row] if self.ranking else {}
        badge = f'<span class="rank">{ranked["rank"]}</span> ' if ranked.get("rank") else ""
        lines = [f"<h3>{badge}{self._name(row)}</h3>"]
        if self.ranking and badge:
            like = f", most like {_short(ranked['most_like'])}" if self.ranking.like else ""
            lines.append(f'<p class="score"><b>{ranked["score"]:.0f}</b> of 100{like}</p>')
            reasons = (
                f'<li><b class="{"lifts" if points > 0 else "lowers"}">{points:+.1f}</b>'
                f"{_short(text)}</li>"
                for text, points in self.ranking.reasons[row]
            )
            lines.append(f'<ul class="reasons">{"".join(reasons)}</ul>')
        if note := self.summaries[row]["note"]:
            lines.append(f'<p class="note">{escape(note[0].upper() + note[1:])}.</p>')
        return f"<article>{small_map}<div>{''.join(lines)}</div></article>\n"

    def _table(self) -> str:
        head = "".join(f'<th scope="col">{self._name(row)}</th>' for row in self.shown)
        return (
            f'<h2>Side by side</h2><div class="figures"><table><thead><tr><th></th>{head}</tr>'
            f"</thead><tbody>\n{''.join(self._rows())}</tbody></table></div>\n"
        )

    def _rows(self) -> Iterator[str]:
        summaries = [self.summaries[row] for row in self.shown]
        known = Criteria(summaries)
        weighted = self.ranking.criteria if self.ranking and self.ranking.chosen else []
        chosen = {c.column: c.of(self.shown) for c in (*weighted, *self.asked)}
        room = max(_CATEGORIES - len(chosen) // 2, _CATEGORIES // 2)
        usual = [c for c in known.usual(room) if c.column not in chosen]
        shares = [c for c in usual if c.column.startswith(SHARE)]
        groups = {
            "What you asked about": list(chosen.values())[:_CHOSEN],
            "Places and visits": [known.named("places"), *(c for c in usual if c.kind == "count")],
            "Works as": [c for c in usual if c.kind == "score"][:_ROWS],
            "Land use": sorted(shares, key=lambda c: -np.nansum(c.values))[:_ROWS],
        }
        for heading, criteria in groups.items():
            if criteria:
                yield _group(heading, len(summaries)) + "".join(map(_figures, criteria))
        yield _group("The area", len(summaries))
        for title, texts in {
            "Size": [f"{one['area_m2'] / 1e4:,.1f} ha" for one in summaries],
            "Within the data": [f"{one['coverage']:.0%}" for one in summaries],
            "Alive": [one["rhythm"] for one in summaries],
            "Leading brands": [top_brands(one, 2) for one in summaries],
        }.items():
            if any(texts):
                yield _row(title, (f"<td>{_short(text or '–')}</td>" for text in texts))

    def _others(self) -> str:
        if not (rest := [row for row in self._order if row not in self.shown]):
            return ""
        items = []
        for row in rest[:_OTHERS]:
            ranked = self.ranking.rows[row] if self.ranking else {}
            if ranked.get("rank"):
                text = (
                    f"<b>{ranked['rank']}</b> {_short(self.names[row], 28)}: {ranked['score']:.0f}"
                )
            else:
                summary = self.summaries[row]
                about = summary["note"] or f"{summary['places']:,} places"
                text = f'{_short(self.names[row], 28)}: <span class="quiet">{escape(about)}</span>'
            items.append(f"<li>{text}</li>")
        more = f'<p class="quiet">and {len(rest) - _OTHERS:,} more</p>' * (len(rest) > _OTHERS)
        return f'<h2>Other sites</h2><ul class="others">{"".join(items)}</ul>{more}\n'


def _short(text: str, letters: int = _LETTERS) -> str:
    return escape(text if len(text) <= letters else text[: letters - 1] + "…")


def _group(heading: str, columns: int) -> str:
    return f'<tr class="group"><th>{heading}</th><th colspan="{columns}"></th></tr>\n'


def _row(title: str, cells: Iterator[str]) -> str:
    return f'<tr><th scope="row">{_short(title)}</th>{"".join(cells)}</tr>\n'


def _figures(criterion: Criterion) -> str:
    """A bar behind each: out of 1 for a score or share, and else out of the row's largest."""
    sizes = np.nan_to_num(criterion.values).clip(0)
    full = 1 if criterion.kind in ("score", "share") else sizes.max() or 1
    cells = (
        f'<td style="--bar:{size / full:.0%}">{"–" if np.isnan(v) else criterion.text(v)}</td>'
        for v, size in zip(criterion.values, sizes, strict=True)
    )
    return _row(criterion.title, cells)
