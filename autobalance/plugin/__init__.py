"""autobalance inside the user's own pipeline and Optuna study.

One rule holds throughout: a trial's value is what `cross_val_score` gives that trial's pipeline.
Each layer is made of the ones below it.

- `sampler` and `search_cv` are the two estimators, with `mixin`, `cv_results` and `outputs`.
- `study` runs their Optuna study. `candidates` and `parameters` say what it may try, `starts` and
  `schedule` in which order, and `budget` for how long.
- `summary` says what a study shows, with `baselines`, `ranking`, `verdict` and `report_file`.
- `suggest` draws a trial's sampler, `scoring` scores the trial, and `record` stores the scores.
- `evaluation` cross-validates one pipeline, on `folds` and by a `metric`, with its `uncertainty`.
- `fold_fit` runs one fold, with `steps`, `resampling` and `predictions`.

`objective` stands apart: it offers the search space and the scores of `AutoBalanceClassifier`.
"""
