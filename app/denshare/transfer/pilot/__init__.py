"""The pilot density, built from a curator's noisy answers. Nothing here sees a row, so nothing here can leak one."""

from denshare.transfer.pilot.fit import Pilot, fit_pilot

__all__ = ["Pilot", "fit_pilot"]
