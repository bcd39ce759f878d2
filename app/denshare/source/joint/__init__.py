"""A center as a Gaussian mixture: each column from its fit, the columns together, and the ball's core set."""
