"""How long everything takes, as users call it, beside peers and baselines."""
