"""The healthy part of routine results, found in noisy tallies."""
