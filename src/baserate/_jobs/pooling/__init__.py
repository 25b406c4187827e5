"""Several studies of one test, pooled by the bivariate model."""
