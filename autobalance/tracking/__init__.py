"""The copies of a search outside its folder: MLflow, and the user's Optuna database."""
