"""From rows or a curve to a center. It never imports `target`."""
