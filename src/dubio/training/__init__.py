"""The one training loop and what surrounds it: checkpoints, embedding, cross-fitting and runs."""
