"""Rows pass through a serving process, and would stay legible in its heap until the space was used again."""

import ctypes
import os
import platform
import sys

_M_PERTURB = -6
# Python's own allocator and glibc's cache keep small blocks as they were, and can be turned off only at the start.
_ALLOCATOR, _TUNABLES, _NO_CACHE = "PYTHONMALLOC", "GLIBC_TUNABLES", "glibc.malloc.tcache_count=0"


def restart_to_wipe_small_blocks() -> None:
    """Replaces this process with the same command, unless that has been done or the C library is not glibc."""
    if _ALLOCATOR not in os.environ and _has_glibc():
        tunables = ":".join(filter(None, [os.environ.get(_TUNABLES), _NO_CACHE]))
        command = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, command, {**os.environ, _ALLOCATOR: "malloc", _TUNABLES: tunables})


def wipe_freed_memory() -> None:
    """From now on. Workers are ended instead, so those that start later keep the faster allocators."""
    if _has_glibc():
        ctypes.CDLL(None).mallopt(_M_PERTURB, 0xFF)
    if (tunables := os.environ.get(_TUNABLES, "")).endswith(_NO_CACHE):
        os.environ[_TUNABLES] = tunables.removesuffix(_NO_CACHE).rstrip(":")
        os.environ.pop(_ALLOCATOR, None)


def _has_glibc() -> bool:
    return platform.libc_ver()[0] == "glibc"
