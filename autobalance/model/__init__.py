"""The fitted model: predicting, explaining, evaluating, saving and serving."""
