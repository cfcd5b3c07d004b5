"""What the trained RNN estimators share. docs/architecture.md follows a fit through it."""
