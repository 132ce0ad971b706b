"""What past experiments teach: priors, outcomes, impact, and the comparison of a replication."""
