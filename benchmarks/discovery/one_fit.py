"""Fit the table in a CSV file, and print what that took. It must also run with the last release."""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd

import latentree as lt
from latentree.search.warm_up import load_kernels

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    frame, threads, seeds = pd.read_csv(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    nominal = list(frame.columns[frame.nunique() > 2])
    load_kernels()
    lt.LatentTree(n_jobs=1).fit(
        np.random.default_rng(0).integers(0, 2, (200, 6))
    )  # for the imports
    for seed in range(seeds):
        cpu, clock = time.process_time(), time.perf_counter()
        model = lt.LatentTree(categorical=nominal, n_jobs=threads, random_state=seed).fit(frame)
        cpu, clock = time.process_time() - cpu, time.perf_counter() - clock
        print(json.dumps({"cpu": cpu, "clock": clock, "score": -model.bic_ / 2}))
