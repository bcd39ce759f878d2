"""A domain boundary, a drift monitor and a projection.

Each keeps its training points, so whatever can leave a service is fitted to draws from a density or to public rows.
"""
