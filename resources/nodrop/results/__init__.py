"""Stored records, and the figures that are read from them."""
