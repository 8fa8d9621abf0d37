"""The regression gate: whether a run is worse than its baseline."""
