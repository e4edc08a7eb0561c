"""The command line: flags in, results out. Nothing here is a Python interface."""
