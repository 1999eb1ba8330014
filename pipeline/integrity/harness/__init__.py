"""Runner and CI settings, reduced to what is selected, whether a failure counts, and thresholds."""
