"""A SMOTE pipeline, upgraded in one line."""

from imblearn.pipeline import make_pipeline
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from autobalance import AutoBalanceSampler

X, y = make_classification(800, weights=[0.92], random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

sampler = AutoBalanceSampler(SVC(), output_dir="runs/one_line")  # was: SMOTE()
model = make_pipeline(StandardScaler(), sampler, SVC()).fit(X_train, y_train)

print(sampler.verdict_)
print(sampler.best_params_, model.score(X_test, y_test))
