"""The `denshare` command."""

from denshare.cli.commands import main

__all__ = ["main"]
