"""One core-set solver for the center-constrained minimum enclosing ball, and the problems stated as one."""
