"""Every public class, function and method is documented, and every docstring's example is right."""

import doctest
import inspect
from importlib import import_module

import pytest
from numpydoc.docscrape import NumpyDocString

import autobalance
from tests.support import ROOT


def public_objects():
    """The public classes and functions, and the methods that this package gives those classes."""
    found = {}
    for module in (autobalance, autobalance.samplers):
        for name in sorted(set(module.__all__) - {"samplers"}):
            found[name] = getattr(module, name)
    for name, owner in list(found.items()):
        for method, function in inspect.getmembers(owner, inspect.isfunction):
            if function.__module__.startswith("autobalance") and not method.startswith("_"):
                found[f"{name}.{method}"] = function
    return found


def modules_with_examples():
    paths = sorted((ROOT / "autobalance").rglob("*.py"))
    with_examples = [path for path in paths if ">>> " in path.read_text("utf-8")]
    names = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in with_examples]
    return [name.removesuffix(".__init__") for name in names]


def arguments_of(thing):
    if thing is autobalance.InputError:
        return set()
    return set(inspect.signature(thing).parameters) - {"self"}


def names_in(section):
    return {name.strip(" *") for entry in section for name in entry.name.split(",")}


PUBLIC = public_objects()


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_has_the_arguments_the_result_and_an_example(name):
    thing = PUBLIC[name]
    sections = NumpyDocString(inspect.cleandoc(thing.__doc__ or ""))
    described = names_in(sections["Parameters"])
    if thing is autobalance.Comparison:  # only `compare` makes one, so its fields are attributes
        described = names_in(sections["Attributes"]) & arguments_of(thing)

    assert any(sections["Summary"])
    assert described == arguments_of(thing)
    if inspect.isfunction(thing) and inspect.signature(thing).return_annotation is not None:
        assert sections["Returns"]
    assert any(line.startswith(">>> ") for line in sections["Examples"])


def test_the_api_page_lists_every_public_name():
    listed = (ROOT / "docs/api.md").read_text("utf-8").split()
    assert [name for name in PUBLIC if "." not in name and name not in listed] == []


@pytest.mark.parametrize("module", modules_with_examples())
def test_the_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    failed, attempted = doctest.testmod(import_module(module))
    assert attempted and not failed
