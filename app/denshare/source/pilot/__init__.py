"""The pilot density, built from a curator's noisy answers. Nothing here sees a row, so nothing here can leak one."""
