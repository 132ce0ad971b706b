"""The small case as an analyst scripts it: pandas and Welch's test. Prints each raw difference as JSON."""

import json
import sys

import pandas as pd
from scipy.stats import ttest_ind


def main(path: str) -> None:
    control, treatment = (arm for _, arm in pd.read_csv(path).groupby("variant"))
    differences = {}
    for metric in ("bought", "revenue", "visits"):
        differences[metric] = treatment[metric].mean() - control[metric].mean()
        print(metric, ttest_ind(treatment[metric], control[metric], equal_var=False).pvalue, file=sys.stderr)
    print(json.dumps(differences))


if __name__ == "__main__":
    main(sys.argv[1])
