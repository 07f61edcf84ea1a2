"""autobalance inside the user's own pipeline and Optuna study.

One rule holds throughout: a trial's value is what `cross_val_score` gives that trial's pipeline.
Each layer is made of the ones below it.

- `sampler` and `search_cv` are the two estimators.
- `study` runs their Optuna study, with `candidates`, `parameters`, `schedule` and `starts`.
- `suggest`, `scoring` and `summary` are the three calls for a study of the user's.
- `evaluation` cross-validates one pipeline, with `folds`, `fold_fit`, `steps` and `metric`.

`objective` stands apart: it offers the search space and the scores of `AutoBalanceClassifier`.
"""
