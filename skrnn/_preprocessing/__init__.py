"""From X, once it is read, to the `Rows` that the featurizers and the linear models take."""
