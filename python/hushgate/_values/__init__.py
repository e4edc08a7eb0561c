"""Reads numbers, lists and tables from text and from files."""
