"""Choose the final model's members among the trials, and fit them."""
