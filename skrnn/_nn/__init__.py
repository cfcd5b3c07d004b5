"""The engine: arrays in, arrays out.

A layer is a function that returns its output and the function that runs it backward, so both
halves of the maths stand together and nothing keeps state between calls.
"""
