"""Reading X and y. Nothing after this package asks what container the user passed."""
