"""Your own Pipeline, with a ColumnTransformer on named columns, as the classifier."""

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from autobalance import AutoBalanceClassifier

X = pd.read_csv("examples/abalone.csv")
y = X.pop("age")

columns = make_column_transformer((OneHotEncoder(), ["Sex"]), remainder=StandardScaler())
pipeline = make_pipeline(columns, LogisticRegression())

search = AutoBalanceClassifier(classifiers=[pipeline], n_trials=12, output_dir="runs/raw_frame")
print(search.fit(X, y).verdict_)
print(search.sampler_ranking_[["sampler", "difference", "outcome", "settings"]])
