"""Samples: features, images and signals."""
