"""Classifiers of whole texts and sequences."""
