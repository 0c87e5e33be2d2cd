"""Hosts without hardware. Nothing here imports the product."""
