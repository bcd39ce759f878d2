"""The only code that computes on source rows. Nothing leaves it without noise.

`tallies` bounds what one row can change, `people` bounds one person's rows, `curator` adds the noise that those
bounds call for and keeps to the grant, and `accounting` states the grant as epsilon. `rows` and `partitions` cut
the rows into pieces that can be tallied anywhere, and `censoring` gives censored cells the form of rows.
"""
