"""`autobalance report`"""

from autobalance.cli import options


def report(folder: options.Folder) -> None:
    """Rebuild the report.html of a search or a comparison."""
    from autobalance.report.comparison_report import comparison_report
    from autobalance.report.search_report import search_report
    from autobalance.store import folder as files
    from autobalance.store.summary import Summary

    summary = files.read_summary(folder)
    if isinstance(summary, Summary):
        page = search_report(summary, files.read_trials(folder))
    else:
        page = comparison_report(summary)
    files.write_text(folder / files.REPORT, page)
    print(folder / files.REPORT)
