"""Networks and pretrained encoders, by name."""
