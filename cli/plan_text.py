"""A study's rows, resolved settings and number of runs in words, for `plan`."""

from textwrap import TextWrapper
from typing import Any

from ..dashboards.analysis.names import count, listing, span
from ..search.estimate import Estimate
from ..studies.records.space import Dimension, Range, label


def plan_text(estimate: Estimate) -> str:
    settings = [need.plan.row.common_settings() for need in estimate.needs]
    shared = {k: v for k, v in settings[0].items() if all(k in s and s[k] == v for s in settings)}
    lines = [f"{estimate.study.name}: {count(len(settings), 'row')}"]
    if components := estimate.study.rows[0].components:
        design, reference = estimate.study.options.design, estimate.study.rows[0].arm
        lines.append(f"Design: {design} over {listing(components)}, against the {reference}")
    lines += _listed("Every run: ", shared)
    for need, own in zip(estimate.needs, settings, strict=True):
        row = need.plan.row
        runs = f"{row.options.seeds} seeds"
        if row.space:
            runs = f"{row.budget.search_runs} search runs ({row.budget.sampler}) + {runs}"
        least = need.search + need.confirm
        lines.append(f"\n{row.title}: {runs}, {span(least, least + need.more)} to train")
        said = shared | row.across | row.ablate
        lines += _listed("  fixed: ", {key: own[key] for key in own if key not in said})
        lines += [f"  search {key}: {_values(each)}" for key, each in row.space.items()]
    stored, missing, most = estimate.stored, estimate.missing, estimate.most
    needed = span(stored + missing, stored + most)
    lines.append(f"\nRuns: {needed} needed, {stored} stored, {span(missing, most)} to train")
    for reason, number in estimate.reasons.most_common(10) if missing else ():
        lines.append(f"  {count(number, 'stored run')} cannot be reused: {reason}")
    return "\n".join(lines)


def _listed(lead: str, values: dict[str, Any]) -> list[str]:
    text = ", ".join(f"{key}={label(value)}" for key, value in values.items())
    wrapper = TextWrapper(100, lead, "    ", break_long_words=False, break_on_hyphens=False)
    return wrapper.wrap(text)


def _values(dimension: Dimension) -> str:
    if isinstance(dimension, Range):
        return str(dimension)
    if len(dimension) > 12:
        return f"{len(dimension)} values from {label(dimension[0])} to {label(dimension[-1])}"
    return ", ".join(map(label, dimension))
