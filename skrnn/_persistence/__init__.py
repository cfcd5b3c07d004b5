"""The formats of saved models: the one that is written, and an upgrade from each earlier one."""
