"""Run all the searches of a comparison, here or on workers, but for those that are stored."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from autobalance.comparison import record
from autobalance.comparison.outer_folds import FoldsByTable, Search, searches_of
from autobalance.comparison.tuning import Job, SearchResult, Shared, compared_samplers, run_search
from autobalance.search.progress import progress_bar
from autobalance.search.settings import Settings
from autobalance.spaces.space import NONE
from autobalance.workers.contract import Lost, Pool

Results = Mapping[Search, SearchResult]

# A worker is taken for hung after this long for each trial of its search.
_HANG_SECONDS_A_TRIAL = 600


def run_searches(folds: FoldsByTable, settings: Settings) -> Results:
    """Give the result of every search, in the order of tables, samplers, repeats and folds.

    No resampling is searched first, since the samplers use its classifiers. So it is searched
    even for a space that does not hold it.
    """
    folder = settings.destination.output_dir
    keys = _keys(folds, [NONE, *compared_samplers(settings.task.space, settings.task.goal)])
    results = {}
    for search, key in keys.items():
        if stored := record.read_result(folder, key):
            results[search] = stored
    missing = [search for search in keys if search not in results]
    if not missing:
        return results

    n_trials = settings.limits.n_trials or 1
    pool = settings.workers.open(run_search, Shared(folds, settings.task.goal, n_trials))
    with closing(pool), progress_bar(settings.destination.verbose) as show:
        for search, result in _run_in_order(missing, results, pool, n_trials):
            if isinstance(result, Lost):  # it is not stored, so that resuming tries it again
                result = SearchResult(result.reason)
            else:
                record.write_result(folder, keys[search], result)
            results[search] = result
            show(len(results) / len(keys), f"{search.table}: {search.sampler}")
    return {search: results[search] for search in keys}


def _keys(folds: FoldsByTable, samplers: Sequence[str]) -> dict[Search, str]:
    """Name each search by its content, under which it is stored."""
    keys = {}
    for table, repeats in folds.items():
        fingerprints = [outer.fingerprint() for outer in repeats]
        for sampler in samplers:
            for search in searches_of(table, sampler, repeats):
                keys[search] = f"{fingerprints[search.repeat]}-{sampler}-{search.fold}"
    return keys


def _run_in_order(
    missing: Sequence[Search], stored: Results, pool: Pool, n_trials: int
) -> Iterator[tuple[Search, SearchResult | Lost]]:
    """Run the searches of no resampling, and then the samplers' with its classifiers."""
    baselines: dict[Search, SearchResult | Lost] = dict(stored)
    jobs = [Job(search) for search in missing if search.sampler == NONE]
    for search, result in _run(jobs, pool, n_trials):
        baselines[search] = result
        yield search, result

    jobs = []
    for search in missing:
        if search.sampler == NONE:
            continue
        baseline = baselines[replace(search, sampler=NONE)]
        if isinstance(baseline, Lost):
            yield search, baseline
        else:
            jobs.append(Job(search, baseline.classifiers))
    yield from _run(jobs, pool, n_trials)


def _run(
    jobs: Sequence[Job], pool: Pool, n_trials: int
) -> Iterator[tuple[Search, SearchResult | Lost]]:
    """Keep the pool busy with the jobs, and yield each result as it comes."""
    waiting = list(reversed(jobs))
    unfinished = len(jobs)
    while unfinished:
        while waiting and pool.has_room():
            job = waiting.pop()
            pool.submit(job.search, job, _HANG_SECONDS_A_TRIAL * n_trials)
        for search, result in pool.collect():
            unfinished -= 1
            yield search, result
