"""What callers give: columns, observations and ids."""
