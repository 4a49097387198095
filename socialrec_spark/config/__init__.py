"""Typed settings. `root.Config` holds them all."""
