"""Prints the tables of docs/benchmarks.md. The service's lines need `wrk` and PostgreSQL.

python -m benchmarks.speed [PART ...]
"""

import sys

from benchmarks.speed import bounded, features, files, library, service

PARTS = [
    library.svr,
    library.fits,
    library.adaptations,
    library.evaluation,
    files.long_file,
    files.densities,
    service.requests,
    service.replicas,
    service.start,
    features.features,
    bounded.bounded,
]

if __name__ == "__main__":
    by_name = {part.__name__: part for part in PARTS}
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"no part is named {unknown.pop()}; choose from {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        if name == PARTS[0].__name__:
            print("| Work | denshare | Beside | |\n|---|---|---|---|")
        by_name[name]()
