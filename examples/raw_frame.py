"""Your own Pipeline on a raw frame, tuned together with the sampler before its last step."""

import pandas as pd
from optuna.distributions import FloatDistribution
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from autobalance import AutoBalanceSearchCV

X = pd.read_csv("examples/abalone.csv")
y = X.pop("age")

columns = make_column_transformer((OneHotEncoder(), ["Sex"]), remainder=StandardScaler())
pipeline = make_pipeline(columns, LogisticRegression(max_iter=1000))
parameters = {"logisticregression__C": FloatDistribution(0.01, 100, log=True)}

search = AutoBalanceSearchCV(pipeline, parameters, n_trials=12, output_dir="runs/raw_frame")
search.fit(X, y)

print(search.verdict_)
print(search.best_params_)
print(search.sampler_ranking_[["sampler", "difference", "outcome", "settings"]])
