"""Shared by every estimator: input, parameter checks, saved state and threads."""
