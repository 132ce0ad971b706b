"""Choosing a salt that splits past units evenly."""
