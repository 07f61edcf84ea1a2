"""From probabilities to decisions: the goal, the threshold, and what both will deliver."""
