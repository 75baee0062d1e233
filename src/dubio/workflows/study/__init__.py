"""`dubio study`: a grid of models, methods, noise and seeds, from one short file."""
