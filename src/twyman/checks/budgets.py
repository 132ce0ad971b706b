"""The share of healthy experiments on which each check may raise a false alarm.

A check divides its budget among all the tests that it makes. The budgets add up under any dependence.
"""

# With the harm alarm's 0.004 and the sample ratio's 0.003, these stop 0.9% of healthy experiments at most.
BLOCKS = {"trigger": 0.001, "pre_period": 0.001}

WARNINGS = {
    "srm_segment": 0.008,
    "segment_shift": 0.002,
    "bots": 0.005,
    "outliers": 0.005,
    "telemetry_loss": 0.01,
    "data_quality": 0.005,
    "metric_srm": 0.005,
    "ratio_denominator": 0.005,
    "trigger": 0.005,
    "novelty": 0.008,
    "weekday": 0.002,
    "heterogeneity": 0.01,
    "interaction": 0.005,
    "interference": 0.005,
    "funnel": 0.004,
    "cannibalisation": 0.003,
    "slowdown": 0.003,
}
