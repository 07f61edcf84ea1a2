"""Only what we wrote is replaced, a write is whole or absent, and a damaged file is named."""

import errno
import json
import shutil
from dataclasses import replace

import pytest

from autobalance import AutoBalanceClassifier, InputError, compare
from autobalance.store import folder as files
from autobalance.store.journal import Journal, stored_identity
from autobalance.store.result import load_result
from autobalance.store.summary import FORMAT
from autobalance.store.writing import write_text, write_together
from tests.support import QUICK, ROOT, churn

X, Y = churn()


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("name", "is_comparison"),
    [
        *((name, False) for name in ("study/notes.txt", "study/journal.log", "study", ".lock")),
        *((name, False) for name in ("study/identity.json", "study-format-1/a", "report.html")),
        *((name, True) for name in ("report.html", "scores.csv")),
    ],
)
def test_a_folder_with_the_users_own_file_is_refused_untouched(tmp_path, name, is_comparison):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text('{"mine": true}')
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name.partition('/')[0]}.* from something else"):
        if is_comparison:
            compare((X, Y), space=QUICK, output_dir=tmp_path)
        else:
            AutoBalanceClassifier(QUICK, output_dir=tmp_path).fit(X, Y)
    assert contents(tmp_path) == before


def test_discarding_a_study_leaves_the_users_file(tmp_path):
    journal = Journal(tmp_path, {"seed": 0}, "fast")
    journal.count_attempt(0)
    journal.discard()
    assert not (tmp_path / "study").exists()
    journal = Journal(tmp_path, {"seed": 0}, "fast")
    (tmp_path / "study/notes.txt").write_text("mine")
    journal.discard()
    with files.locked(tmp_path, files.STUDY, ()):
        assert (tmp_path / "study/notes.txt").read_text() == "mine"


def test_files_that_belong_together_change_together(tmp_path):
    def full_disk(file):
        raise OSError(errno.ENOSPC, "No space left on device")

    for name in "abc":
        write_text(tmp_path / name, "old")
    before = contents(tmp_path)
    writers = {tmp_path / name: lambda file: file.write(b"new") for name in "abc"}
    with pytest.raises(OSError, match=f"No space left on device: '{tmp_path / 'b'}'"):
        write_together(writers | {tmp_path / "b": full_disk})
    assert contents(tmp_path) == before


def test_a_replaced_file_keeps_its_link_and_its_permissions(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
@pytest.mark.parametrize(
    "name", ["model.joblib", "summary.json", "trials.csv", "study/evidence.npz"]
)
def test_a_half_copied_output_is_named(searched, tmp_path, cli, name, share):
    path = shutil.copytree(searched.folder, tmp_path / "copy") / name
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    answer = cli("threshold", tmp_path / "copy", 0.3)
    assert answer.code == 2 and f"{path} is damaged" in answer.err


def test_predict_names_a_half_copied_model(searched, tmp_path, cli):
    path = shutil.copytree(searched.folder, tmp_path / "copy") / "model.joblib"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    X.to_csv(tmp_path / "new.csv", index=False)
    answer = cli("predict", path.parent, tmp_path / "new.csv")
    assert answer.code == 2 and f"{path} is damaged" in answer.err


@pytest.mark.parametrize("pattern", ["identity.json", "journal.log", "[0-9]*.npz"])
def test_a_half_copied_study_file_is_named(searched, tmp_path, pattern):
    folder = shutil.copytree(searched.folder, tmp_path / "copy")
    path = min((folder / "study").glob(pattern))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        AutoBalanceClassifier("fast", output_dir=folder).fit(searched.X, searched.y)


@pytest.mark.parametrize(
    "error",
    [  # as they were raised under `ulimit -v`
        MemoryError(),
        ImportError("libarrow.so.2600: failed to map segment from shared object"),
        OSError("Unknown error: Failed to launch worker thread: Resource temporarily unavailable"),
        OSError(errno.ENOMEM, "Cannot allocate memory"),
        RuntimeError("can't start new thread"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("where", ["read_summary", "json.loads"])
def test_running_out_of_memory_is_a_message(cli, tmp_path, monkeypatch, where, error):
    def fail(_):
        raise error

    (tmp_path / "summary.json").touch()
    with monkeypatch.context() as patch:
        patch.setattr(f"autobalance.store.folder.{where}", fail)
        answer = cli("report", tmp_path)
    assert answer.code == 1 and answer.err.startswith("error: out of memory")


@pytest.fixture
def earlier(tmp_path):
    """A folder of format 1, the terms of its study, and its table."""
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1.zip", tmp_path)
    folder = tmp_path / "run"
    terms = {k: v for k, v in stored_identity(folder).items() if k not in ("format", "id")}
    table = files.read_search_summary(folder).about.table
    return folder, terms | {"scores": table.rows, "added later": None}, table


def test_a_study_of_format_1_goes_on_under_its_own_terms(earlier):
    folder, terms, table = earlier
    was = stored_identity(folder)["id"]
    terms["scores"] = len(files.read_arrays(folder / "study/0.npz")["decisions"])
    journal = Journal(folder, terms, "space", table)
    assert (journal.id, len(journal.found), journal.to_rerun) == (was, 8, [])
    with pytest.raises(InputError, match="differs in: folds"):
        Journal(folder, terms | {"folds": "other"}, "space", table)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("term", ["folds", "data", "scores"])
def test_a_study_of_format_1_with_other_scores_is_set_aside(earlier, term):
    folder, terms, table = earlier
    log = (folder / "study/journal.log").read_bytes()
    first, again = (Journal(folder, terms | {term: 1}, "space", table) for _ in range(2))
    assert first.found == [] and first.id == again.id and first.to_rerun == again.to_rerun
    assert len(first.to_rerun) == 8 and all("sampler" in params for params in first.to_rerun)
    assert (folder / "study-format-1/journal.log").read_bytes() == log
    assert json.loads((folder / "study/identity.json").read_text())["format"] == FORMAT
    assert len(load_result(folder).leaderboard) == 8


def test_a_study_of_format_1_is_kept_from_another_table_or_goal(earlier):
    folder, terms, table = earlier
    with pytest.raises(InputError, match="differs in: data"):
        Journal(folder, terms | {"data": "other"}, "space", replace(table, rows=table.rows + 1))
    with pytest.raises(InputError, match="metric"):
        Journal(folder, terms | {"data": "other", "metric": "mcc"}, "space", table)
    assert not (folder / "study-format-1").exists()
