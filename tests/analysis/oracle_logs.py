"""Each unit's values, worked out from the logs with pandas."""

import numpy as np
import pandas as pd

from analysis import oracle
from analysis.shop import EXPRESSIONS, METRICS
from analysis.support import END, START, at


class Oracle:
    def __init__(self, frames, phase_days=(), covariates=()):
        self._seen = seen = frames["exposures"].sort_values("timestamp")
        loyal = seen.groupby("user_id").variant.transform("nunique") == 1
        self.units = seen[loyal].drop_duplicates("user_id").set_index("user_id")
        self.units["phase"] = sum(self.units.timestamp >= at(days=day) for day in phase_days)
        self._known = oracle.regressors(self.units, covariates)
        self._logs = {}
        for name, log in (("events", frames["events"].drop_duplicates("event_id")), ("calls", frames["calls"])):
            log = log.replace(np.inf, np.nan).join(self.units.timestamp.rename("entered"), on="user_id", how="inner")
            self._logs[name] = log.set_index("user_id")

    def check(self, result, *, raw_only=False):
        units, metric = self.units, METRICS[result.metric]
        if result.segment:
            units = units[self.labels(result.segment.name) == result.segment.value]
        is_open = units.timestamp + _horizon(metric) > END
        assert result.units.pending == (is_open & units.variant.isin(["A", result.variant])).sum()
        if metric["kind"] != "quantile":
            oracle.check(result, self.observed(metric), units, raw_only=raw_only)
            return
        amounts = self._values(metric, before=False).dropna()
        expected, skew = oracle.quantile_difference(amounts, metric["q"], units[~is_open], result.variant)
        oracle.check_raw(result, expected)
        oracle.check_estimate(result, expected, skew)

    def labels(self, name):
        return oracle.segment_labels(self.units[name], self._seen[name])

    def observed(self, metric):
        closed = self.units.index[self.units.timestamp + _horizon(metric) <= END]
        (raw, capped), (_, earlier) = (self._outcomes(metric, closed, before) for before in (False, True))
        covariates = pd.concat([earlier.fillna(0), earlier.isna(), self._known.loc[closed]], axis=1)
        return oracle.Observed(raw, capped, covariates).among(raw.dropna().index)

    def _outcomes(self, metric, units, before):
        """Raw and capped, each a frame."""
        if metric["kind"] != "ratio":
            return [self._total(metric, units, before, capped).to_frame() for capped in (False, True)]
        sides = [METRICS[metric[side]] for side in ("numerator", "denominator")]
        parts = pd.DataFrame({n: self._total(side, units, before, False) for n, side in enumerate(sides)})
        if metric.get("average") == "units":
            own = parts[0] / parts[1].where(parts[1] != 0)
            return own.to_frame(), oracle.clipped(own).to_frame()
        return parts, parts if metric.get("cap") == "none" else oracle.shrunk(parts, map(_cap_rule, sides))

    def _total(self, metric, units, before, capped):
        kind = metric["kind"]
        if kind == "composite":
            terms = metric["weights"].items()
            return sum(weight * self._total(METRICS[name], units, before, capped) for name, weight in terms)
        tally = {"count": "size", "conversion": "any", "distinct": "nunique"}.get(kind, kind)
        totals = self._values(metric, before).groupby(level=0).agg(tally).astype(float).reindex(units)
        totals = totals if kind == "mean" else totals.fillna(0)
        return oracle.clipped(totals, _cap_rule(metric)) if capped else totals

    def _values(self, metric, before):
        rows = self._logs[metric["source"]]
        if before:
            rows = rows[(rows.timestamp >= at(days=-14)) & (rows.timestamp < START)]
        else:
            closes = rows.entered + _horizon(metric) if "window" in metric else END
            opens = rows.entered + _duration(metric, "delay")
            rows = rows[(rows.timestamp >= opens) & (rows.timestamp < closes) & (rows.timestamp < END)]
        if "where" in metric:
            rows = rows[EXPRESSIONS[metric["where"]](rows)]
        return EXPRESSIONS[metric["value"]](rows) if "value" in metric else pd.Series(1, rows.index)


def _cap_rule(metric):
    return "none" if metric["kind"] == "conversion" else metric.get("cap", "auto")


def _duration(metric, key):
    return pd.Timedelta(days=int(metric.get(key, "0d").removesuffix("d")))


def _horizon(metric):
    parts = [*metric.get("weights", ()), *(metric[side] for side in ("numerator", "denominator") if side in metric)]
    return max([_duration(metric, "delay") + _duration(metric, "window"), *(_horizon(METRICS[name]) for name in parts)])
