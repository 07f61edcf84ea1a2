"""autobalance inside the user's own pipeline and Optuna study."""
