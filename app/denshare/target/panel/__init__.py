"""From a panel and a few volunteers to a density for each column in each group."""
