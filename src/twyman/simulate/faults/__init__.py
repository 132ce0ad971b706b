"""Faults, each planted by its real mechanism and named after the check that should catch it."""

from twyman.simulate.faults import assignment, groups, metrics, telemetry, timing
from twyman.simulate.faults.base import Fault

FAULTS: dict[str, type[Fault]] = {
    "bots": groups.KeenUsers,
    "srm": assignment.LostRedirect,
    "multiple_variants": assignment.NewSalt,
    "unknown_variant": assignment.BlockedConfiguration,
    "unmatched_ids": telemetry.UpperCaseIds,
    "bad_rows": telemetry.MissingClock,
    "pre_period": assignment.CarriedOver,
    "identity": assignment.TwoDevices,
    "srm_segment": assignment.BalancedCache,
    "segment_shift": groups.BonusPoints,
    "telemetry_loss": telemetry.LostBeacons,
    "reconciliation": telemetry.UnloggedWallet,
    "data_quality": telemetry.ClobberedCookies,
    "trigger": groups.LeakyTrigger,
    "twyman": telemetry.LoggedTwice,
    "metric_srm": metrics.NewTab,
    "ratio_denominator": metrics.HigherOnThePage,
    "outliers": metrics.BulkBuyers,
    "slowdown": metrics.HeavyScript,
    "interaction": groups.CoveredButton,
    "novelty": timing.Curiosity,
    "funnel": metrics.EmptyCarts,
    "cannibalisation": metrics.ShiftedClicks,
    "heterogeneity": groups.BrokenOnTablets,
    "weekday": timing.NoWeekendDelivery,
    "underpowered": assignment.SmallSlice,
}

__all__ = ["FAULTS", "Fault"]
