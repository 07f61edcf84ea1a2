from imblearn.over_sampling import SMOTE

import autobalance
from tests.samplers.test_plausibility import loans


def test_a_search_names_the_columns_that_only_a_users_own_sampler_gets_wrong(tmp_path):
    X, y = loans()
    search = autobalance.AutoBalanceClassifier(
        samplers=["none", "smote", SMOTE()],
        classifiers=["logistic"],
        n_trials=6,
        output_dir=tmp_path,
    )
    board = search.fit(X, y).leaderboard_.dropna(subset="synthetic.impossible_rate")
    ours, given = board[board["sampler"] == "smote"], board[board["sampler"] != "smote"]
    assert set(ours["synthetic.impossible_rate"]) == {0}
    assert given["synthetic.impossible_in.term"].min() > 0.05
    table = (tmp_path / "report.html").read_text().partition('id="new-rows"')[2]
    table = table.partition("</table>")[0]
    assert "term" in table and "town 1" not in table and "town_1" not in table
