import psutil


def outlasting(processes):
    """Those that are still alive after some seconds. An orphan that has ended may linger until init collects it."""
    for _ in range(100):
        _, processes = psutil.wait_procs(processes, 0.1)
        processes = [process for process in processes if not _has_ended(process)]
    return processes


def _has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
