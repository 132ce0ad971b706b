"""From stages of per-unit rows to the one narrow table that a search hashes again and again."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from twyman.analysis import capping
from twyman.engines import Engine
from twyman.query import salts, sql
from twyman.query.salts import POOL, Split
from twyman.query.series import Block
from twyman.query.units import UNITS

MOST_METRICS = 5  # with more, the best of 1,000 salts is little better than any

_ELIGIBLE, _WIDE = "eligible", "side_by_side"
_ROUNDING = 1e-9  # a spread that is this small against the mean is none


@dataclass(frozen=True)
class Balanced:
    name: str
    column: str  # of the stage `pool`
    sd: float
    scale: float  # what a difference is divided by to give a lift


@dataclass(frozen=True)
class Pool:
    units: int
    metrics: Sequence[Balanced]


class Outcomes:
    """Some metrics' capped values for each unit of the stage `units`, in one period."""

    def __init__(self, engine: Engine, blocks: Sequence[Block], period: str, split: Split | None = None) -> None:
        """A metric whose source has no event in the period is left out."""
        self._engine = engine
        staged: dict[str, tuple[str, float]] = {}
        for block in blocks:
            engine.stage(block.name, block.query)
            present = [each for each in block.series if period in each.shape.periods]
            limits = capping.of_series(engine, block.name, present, period)
            for each in present:
                stage = f"outcomes{len(staged)}"
                engine.stage(stage, salts.outcomes(block.name, each, period, limits[each.name]), reads="once")
                staged[each.name] = stage, float(each.shape.everyone and not each.shape.denominator)
        units = sql.select({"id": sql.cast(sql.col("id"), "text"), "unit": sql.col("unit")}, UNITS)
        engine.stage(_ELIGIBLE, salts.eligible(units, split) if split else units, reads="once")
        stages, absent = [each[0] for each in staged.values()], [each[1] for each in staged.values()]
        engine.stage(_WIDE, salts.side_by_side(_ELIGIBLE, stages, absent))
        self._places = {name: place for place, name in enumerate(staged)}
        self._totals = {name: float(row[0]) for name, row in engine.fetch(salts.totals(_WIDE, len(staged))).items()}
        self.units = int(self._totals["n"])

    def has_values(self, metric: str) -> bool:
        return metric in self._places and abs(self._total("bottom", metric)) > 0

    def has_activity(self, metric: str) -> bool:
        return self.has_values(metric) and self._total("active", metric) > 0

    def pool(self, wanted: Sequence[str]) -> Pool:
        """Stages the first few of these metrics that differ between units."""
        names = [name for name in wanted if self.has_activity(name)]
        if not names:
            return Pool(self.units, [])
        ratios = {self._places[name]: self._total("top", name) / self._total("bottom", name) for name in names}
        self._engine.stage(POOL, salts.residuals(_WIDE, ratios))
        variances: Mapping[str, Sequence[float]] = {
            column: found.tolist()
            for column, found in self._engine.fetch(salts.spreads([f"v{n}" for n in ratios])).items()
        }
        found = [
            Balanced(name, column, variance**0.5, abs(self._total("top", name)) / self.units)
            for name, (column, [variance]) in zip(names, variances.items(), strict=True)
        ]
        return Pool(self.units, [each for each in found if each.sd > _ROUNDING * each.scale][:MOST_METRICS])

    def _total(self, part: str, metric: str) -> float:
        return self._totals[f"{part}{self._places[metric]}"]
