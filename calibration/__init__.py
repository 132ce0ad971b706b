"""Measures Twyman's error rates on simulated experiments whose truth is known."""
