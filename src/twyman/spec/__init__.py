"""What the user declares, validated and frozen."""
