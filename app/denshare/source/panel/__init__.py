"""From noisy tallies of a whole table to the centiles of each column in each group."""
