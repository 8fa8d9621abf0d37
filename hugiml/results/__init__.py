"""Records of a run, their store, and what is computed from them."""
