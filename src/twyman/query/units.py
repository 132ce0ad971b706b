"""Step 1: from rows of exposure to one row a unit.

The stage `seen` has the columns fate, id, t and variant, with segments, covariates and perhaps a cluster.
For a table, `t` is the row's number.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from twyman.query import sql
from twyman.query.cells import Layout, code_of
from twyman.query.fates import Fate, has_fate
from twyman.query.sql import col

SEEN, FIRSTS, UNITS = "seen", "firsts", "units"
WHOLE = Layout("whole", ())  # phases and arms alone
DAY = 86_400_000_000
LAST = "last_"  # the prefix of a layout's column, for the segments at the last exposure
PROFILE = ("entry", "active", "is_new", "active_by_entry")  # see `twyman.query.profiles`
UNKNOWN, SEVERAL = -1, -2  # in place of an arm. The first is what `code_of` gives
MOVES = ("moved", "crossed")  # flags in `firsts`: a unit was in several clusters; it saw a variant not its cluster's


@dataclass(frozen=True)
class Regressor:
    """One number that a declared covariate gives each unit."""

    value: sql.Expr  # over `seen`, never NULL
    covariate: str
    level: str | None = None  # the value of a text column that it flags
    flags_missing: bool = False


@dataclass(frozen=True)
class Enrolment:
    arms: tuple[str, ...]
    layouts: tuple[Layout, ...]
    origin: int  # no used row is earlier
    phase_starts: tuple[int, ...] = ()  # of the phases after the first
    covariates: Mapping[str, Regressor] = field(default_factory=dict)
    clustered: bool = False
    # Clusters whose units were randomised one by one. If `clustered` they are left out, and otherwise all others are.
    mixed: tuple[str, ...] = ()
    is_dated: bool = False  # `t` is a time, and not a row's number
    # `units` also holds those who later saw another variant or became bots, with
    # `until_time`, because earlier looks counted them.
    has_switchers: bool = False
    has_profiles: bool = False  # `units` holds the covariates of `twyman.query.profiles`

    @property
    def phases(self) -> int:
        return len(self.phase_starts) + 1

    @property
    def placement(self) -> list[str]:
        """The columns of `units` that say where a unit's values are summed."""
        return [layout.column for layout in self.layouts] + ["cluster"] * self.clustered

    @property
    def last_cells(self) -> list[str]:
        """The columns of `units` with the cells that its segments at the last exposure would give."""
        return [LAST + each.column for each in self.layouts if each.dimensions and self.is_dated]

    @property
    def columns(self) -> list[str]:
        """Those of `units`."""
        own = ["id", "unit", "t", "earliest", WHOLE.column, *self.placement, *self.last_cells, *self.covariates]
        return own + ["until_time"] * self.has_switchers + list(PROFILE) * self.has_profiles

    def stayed(self) -> list[sql.Expr]:
        """Tests on `units`: the unit still counts at the last cut-off."""
        return [sql.is_null(col("until_time", UNITS))] if self.has_switchers else []

    def eligible(self, cutoff: int | sql.Expr | None, horizon: int) -> list[sql.Expr]:
        """Tests on `units`: the unit counts at this cut-off, and its window has closed."""
        if cutoff is None:
            return []
        stayed = [sql.coalesce(col("until_time", UNITS), cutoff) >= cutoff] if self.has_switchers else []
        return [col("t", UNITS) <= cutoff - max(horizon, 1), *stayed]


def ledger(rows: str, extra: Mapping[str, sql.Expr]) -> exp.Query:
    """The number of rows of each fate."""
    return sql.select({"n": sql.count(), **extra}, rows, by=sql.cols(["fate"]))


def firsts(enrolment: Enrolment) -> exp.Query:
    """Each id's first exposure, with its segments then, and its arm if it has exactly one."""
    used = has_fate(Fate.USED)
    since = sql.case((used, col("t") - enrolment.origin))
    arm = sql.case((used, code_of(col("variant"), enrolment.arms)))
    # Packing the combination under the time makes one plain minimum pick it, and settles ties.
    cells = {each.column: since * each.combinations + each.combination() for each in enrolment.layouts}
    packed: dict[str, sql.Expr] = {name: exp.Min(this=col(name)) for name in cells}
    packed |= {name: exp.Max(this=col(name.removeprefix(LAST))) for name in enrolment.last_cells}
    keys = ["id"] + ["cluster"] * (enrolment.clustered or bool(enrolment.mixed))
    coded = sql.select(
        sql.cols([*keys, "fate", "t"]) | {"arm": arm} | cells, SEEN, where=[has_fate(Fate.USED, Fate.TOO_EARLY)]
    )
    grouped = sql.select(
        {"earliest": exp.Min(this=col("t")), "low": exp.Min(this=col("arm")), "high": exp.Max(this=col("arm"))}
        | {"t": exp.Min(this=sql.case((used, col("t"))))}
        | packed,
        coded,
        by=sql.cols(keys),
    )
    if "cluster" in keys:
        grouped = _at_home(grouped, enrolment)
        keys += MOVES
    columns = sql.cols([*keys, "t", "earliest", *packed])
    columns["arm"] = sql.case((col("low").eq(col("high")), col("low")), otherwise=SEVERAL)
    entry: sql.Expr = col("t")
    if enrolment.clustered:
        entry = sql.over(exp.Min(this=entry), [col("cluster")])  # a cluster is in one phase, as it is in one arm
    columns["phase"] = sql.total([sql.lit(0), *(sql.flag(entry >= start) for start in enrolment.phase_starts)])
    by_unit = sql.select(columns, grouped, where=[sql.not_null(col("t"))])
    return _as_their_cluster(by_unit) if enrolment.clustered else by_unit


def _as_their_cluster(by_unit: exp.Select) -> exp.Select:
    """Each unit takes the arm that most of its cluster's units saw, and saw alone: the intention to treat.

    To leave out every cluster with a stray exposure would leave out the large ones.
    """
    columns = sql.cols(by_unit.named_selects)
    alike, everyone = (sql.over(sql.count(), list(map(col, keys))) for keys in (["cluster", "arm"], ["cluster"]))
    voted = sql.select(columns | {"usual": sql.case((alike * 2 > everyone, col("arm")))}, by_unit)
    arm = sql.coalesce(sql.over(exp.Max(this=col("usual")), [col("cluster")]), SEVERAL)
    crossed = sql.flag(sql.any_of([col("crossed") > 0, sql.is_null(col("usual"))]))
    return sql.select(sql.cols(columns) | {"arm": arm, "crossed": crossed}, voted)


def _at_home(by_cluster: exp.Select, enrolment: Enrolment) -> exp.Select:
    """From a row for each id and cluster to that of the id's first cluster, with `MOVES`."""

    def of_id(function: type[exp.AggFunc], value: sql.Expr) -> sql.Expr:
        return sql.over(function(this=value), [col("id")])

    moved = of_id(exp.Count, col("t")) > 1
    columns = sql.cols(by_cluster.named_selects) | {name: of_id(exp.Max, col(name)) for name in enrolment.last_cells}
    columns |= {
        "earliest": of_id(exp.Min, col("earliest")),
        "moved": sql.flag(moved),
        "crossed": sql.flag(sql.all_of([moved.copy(), of_id(exp.Min, col("low")) < of_id(exp.Max, col("high"))])),
    }
    place = sql.over(exp.RowNumber(), [col("id")], [col("t"), col("cluster")])
    tests: list[sql.Expr] = [col("place").eq(1)]
    if enrolment.mixed:
        is_mixed = sql.among(col("cluster"), enrolment.mixed)
        tests.append(exp.Not(this=is_mixed) if enrolment.clustered else is_mixed)
    return sql.select(sql.cols(columns), sql.select(columns | {"place": place}, by_cluster), where=tests)


def strays(enrolment: Enrolment) -> exp.Query:
    """By arm, `UNKNOWN` and `SEVERAL` too: what was randomised, and how much of it was exposed before the start."""
    counts = {"n": _randomised(enrolment), "early": sql.count_if(col("earliest") < col("t"))}
    if enrolment.clustered:
        counts |= {name: sql.count_if(col(name) > 0) for name in MOVES} | {"exposed": sql.count()}
    return sql.select(counts, FIRSTS, by=sql.cols(["arm"]))


def entrants(enrolment: Enrolment, start: int) -> exp.Query:
    """What is analysed, by phase and arm and by day of entry, with the moments of the time of entry in days."""
    days = sql.cast(col("t") - start, "double") / sql.lit(float(DAY))
    columns = {"n": sql.count(), "first_day": exp.Min(this=days), "last_day": exp.Max(this=days.copy())}
    columns |= {"total": exp.Sum(this=days.copy()), "squares": exp.Sum(this=days * days)}
    keys = {"cell": col(WHOLE.column), "entry_day": sql.cast(exp.Floor(this=days.copy()), "int")}
    if not enrolment.clustered:
        return sql.select(columns, UNITS, where=enrolment.stayed(), by=keys)
    each = sql.cols(["cluster", WHOLE.column])
    return sql.select(
        columns, sql.select({"t": exp.Min(this=col("t"))}, UNITS, where=enrolment.stayed(), by=each), by=keys
    )


def by_cell(enrolment: Enrolment, column: str) -> exp.Query:
    """What is analysed, counted by one column of cells."""
    keys = {"series": sql.lit(0), "cell": col(column)}
    return sql.select({"n": _randomised(enrolment)}, UNITS, where=enrolment.stayed(), by=keys)


def _randomised(enrolment: Enrolment) -> sql.Expr:
    return sql.count_distinct(col("cluster")) if enrolment.clustered else sql.count()


def unknown_variants(enrolment: Enrolment) -> exp.Query:
    """The commonest few variants that the plan lacks."""
    unknown = [has_fate(Fate.USED), code_of(col("variant"), enrolment.arms).eq(UNKNOWN)]
    names = sql.select({"n": sql.count()}, SEEN, where=unknown, by=sql.cols(["variant"]))
    return names.order_by(-sql.count(), col("variant"), copy=False).limit(5)


def units(enrolment: Enrolment) -> exp.Query:
    """The units that are analysed, each with a dense number and its cells."""
    columns = sql.cols(["id", "t", "earliest"] + ["cluster"] * enrolment.clustered, FIRSTS)
    arm: sql.Expr = col("arm", FIRSTS)
    joins = []
    if enrolment.has_switchers:
        arm = sql.coalesce(col("arm", "switchers"), arm)
        columns["until_time"] = col("until_time", "switchers")
        joins.append(
            sql.join(sql.subquery(_switchers(enrolment), "switchers"), sql.same("id", FIRSTS, "switchers"), left=True)
        )
    # Any numbering will do. A constant order says so in a way that every engine accepts.
    columns["unit"] = sql.cast(sql.over(exp.RowNumber(), order=[sql.cast(sql.lit(0), "int")]), "int")
    group = col("phase", FIRSTS) * len(enrolment.arms) + arm
    columns[WHOLE.column] = sql.cast(group, "int")
    for layout in enrolment.layouts:
        for name in [layout.column, *{LAST + layout.column} & set(enrolment.last_cells)]:
            columns[name] = sql.cast(group * layout.combinations + col(name, FIRSTS) % layout.combinations, "int")
    if enrolment.covariates:
        columns |= sql.cols(enrolment.covariates, "known")
        joins.append(sql.join(sql.subquery(_covariates(enrolment), "known"), sql.same("id", FIRSTS, "known")))
    return sql.select(columns, FIRSTS, *joins, where=[arm >= 0])


def _switchers(enrolment: Enrolment) -> exp.Query:
    """Each unit that saw several variants: its first arm, and when it first saw another."""
    by_arm = sql.select(
        {"t": exp.Min(this=col("t", SEEN))},
        SEEN,
        sql.join(sql.table(FIRSTS), sql.same("id", SEEN, FIRSTS)),
        where=[has_fate(Fate.USED), col("arm", FIRSTS).eq(SEVERAL)],
        by={"id": col("id", SEEN), "arm": code_of(col("variant"), enrolment.arms)},
    )
    place = sql.over(exp.RowNumber(), [col("id")], [col("t"), col("arm")])
    ranked = sql.select(sql.cols(["id", "arm", "t"]) | {"place": place}, by_arm)
    columns = {
        "arm": exp.Min(this=sql.case((col("place").eq(1), col("arm")))),
        "until_time": exp.Min(this=sql.case((col("place").eq(2), col("t")))),
    }
    return sql.select(columns, ranked, by=sql.cols(["id"]))


def _covariates(enrolment: Enrolment) -> exp.Query:
    at_first = sql.all_of([sql.same("id", SEEN, FIRSTS), sql.same("t", SEEN, FIRSTS)])
    return sql.select(
        {name: exp.Min(this=sql.cast(each.value, "double")) for name, each in enrolment.covariates.items()},
        SEEN,
        sql.join(sql.table(FIRSTS), at_first),
        where=[has_fate(Fate.USED)],
        by=sql.cols(["id"], SEEN),
    )


def placed(
    per_unit: exp.Query,
    names: Sequence[str],
    enrolment: Enrolment,
    cutoff: int | sql.Expr | None = None,
    horizon: int = 0,
) -> exp.Query:
    """Rows with a `unit`, given their cells. Units that are pending at the cut-off are left out."""
    return sql.select(
        sql.cols(["unit", *names], "q") | sql.cols(enrolment.placement, UNITS),
        per_unit,
        sql.join(sql.table(UNITS), sql.same("unit", "q", UNITS)),
        where=enrolment.eligible(cutoff, horizon),
    )
