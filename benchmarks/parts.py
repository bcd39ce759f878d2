"""The command line of a benchmark that has several parts."""

import argparse

import numpy as np


def run(description, *parts):
    """Each part takes a random generator."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=by_name)
    options = parser.parse_args()
    for name in [options.only] if options.only else by_name:
        by_name[name](np.random.default_rng(options.seed))
        print()
