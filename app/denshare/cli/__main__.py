"""The `denshare` program, also as `python -m denshare.cli`. Most of a short command's time goes on its imports."""

import atexit
import gc
import os
import sys

from denshare.cli import main


class _WithoutPandas:
    """Arrow would import it, if it is installed, just to see that our lists are no data frames."""

    def find_spec(self, name: str, *_: object, **__: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name=name)


def run() -> None:
    if sys.argv[1:2] == ["serve"]:
        from denshare.wiping import restart_to_wipe_small_blocks

        restart_to_wipe_small_blocks()
    # Imports make many objects and no garbage, so the collector would walk them in vain: now, and at the exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # every command keeps to one, so start no others
    sys.meta_path.insert(0, _WithoutPandas())
    main()


if __name__ == "__main__":
    run()
