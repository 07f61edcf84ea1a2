"""The report of a search, from its summary and leaderboard alone."""

import pandas as pd

from autobalance.report import search_plots as plots
from autobalance.report.canvas import picture
from autobalance.report.page import render
from autobalance.store.summary import Summary


def search_report(summary: Summary, trials: pd.DataFrame) -> str:
    metric = summary.about.search.metric
    done = trials[trials["state"] == "COMPLETE"]
    unfinished = trials[trials["state"] != "COMPLETE"].fillna({"reason": ""})
    causes = unfinished.groupby(["state", "reason"])[["number", "sampler", "classifier"]]
    return render(
        "search.jinja",
        summary=summary,
        completed=len(done),
        unfinished=[(*cause, rows.to_dict("records")) for cause, rows in causes],
        diagnostics=_diagnostics(done),
        pictures={
            "ranking": picture(plots.ranking, summary.findings.sampler_ranking, metric),
            "heat_map": picture(plots.heat_map, done, metric),
            "effects": picture(plots.effects, done, metric),
            "history": picture(plots.history, done, metric),
            "precision_recall": picture(plots.precision_recall, summary),
            "reliability": picture(plots.reliability, summary),
        },
    )


def _diagnostics(done: pd.DataFrame) -> list[tuple[str, str]]:
    """For each sampler, what its best trial did to the first training fold."""
    best = done.drop_duplicates("sampler").set_index("sampler").filter(like="synthetic.")
    best = best.rename(columns=lambda name: name.removeprefix("synthetic.")).dropna(how="all")
    return [(str(sampler), _in_words(row.dropna())) for sampler, row in best.iterrows()]


def _in_words(found: pd.Series) -> str:
    changes = {"added": found["rows_added"], "removed": found["rows_removed"]}
    text = " and ".join(f"{verb} {count:,.0f} rows" for verb, count in changes.items() if count)
    if abs(found["rows_added"] - found["rows_requested"]) > 0.05 * found["rows_requested"] > 0:
        text += f" ({found['rows_requested']:,.0f} were asked for)"
    sentences = [f"{text}, for a class ratio of {found['class_ratio']:.2f}.".capitalize()]
    if found.get("duplicate_rate", 0) > 0.99:
        return f"{sentences[0]} The new rows are copies."
    phrases = {
        "noise_rate": "{:.0%} of the new rows lie nearest to a training row of another class.",
        "noise_rate_held_out": "Among held-out rows that share is {:.0%}.",
        "novelty": "They lie {:.2f} times as far from real rows as those do from each other.",
        "coverage": "They bring the class nearer to {:.0%} of its held-out rows.",
    }
    sentences += [phrase.format(found[name]) for name, phrase in phrases.items() if name in found]
    if found.get("duplicate_rate", 0) > 0.1:
        sentences.append(f"{found['duplicate_rate']:.0%} are copies.")
    if found.get("shift", 0) > 0.25:
        sentences.append(f"The columns' distributions moved a lot (KS {found['shift']:.2f}).")
    return " ".join(sentences)
