"""Covariates and outcomes, by the three-step method."""
