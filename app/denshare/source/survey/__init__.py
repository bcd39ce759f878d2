"""Where a column lies, its recording step and its atoms, with all groups taken together."""
