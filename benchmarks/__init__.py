"""Measurements, each a module to run from the repository's root. `make benchmark` runs them all."""
