"""The healthy part of routine results, found in the same log."""
