"""What every estimator stands on: input, parameter checks, saved state and threads."""
