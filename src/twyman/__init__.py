"""Trustworthy online controlled experiments."""
