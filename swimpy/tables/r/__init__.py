"""R data frames, for the R package and for rpy2."""
