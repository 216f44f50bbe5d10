import sys

import pytest

from nodrop.duts import find_dut
from nodrop.generators import default_generator, find_generator
from nodrop.model.errors import InputError
from nodrop.model.topology import Node
from tests.support.plugin import install

SOURCE = """
from nodrop.generators import Generator
from nodrop.generators.manual import Manual
class Acme(Manual):
    name = "acme"
class Half(Generator):
    name = "half"
"""


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    entries = {
        "acme": "Acme",
        "trex": "Acme",
        "misnamed": "Acme",
        "half": "Half",
        "gone": "Gone",
        "twice": "Acme",
    }
    install(tmp_path, "acme", SOURCE, generators=entries, duts={"acme": "Acme"})
    install(tmp_path, "other", SOURCE, generators={"twice": "Acme"})
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("acme", None)


def test_a_package_adds_a_name_but_replaces_none():
    assert find_generator("acme").__module__ == "acme"
    assert find_generator("trex").__module__.startswith("nodrop.")


@pytest.mark.parametrize(
    ("subtype", "name"), [("ACME", "acme"), ("TREX", "trex"), ("IXNET", "builtin"), (None, "builtin")]
)
def test_the_subtype_chooses_the_generator(subtype, name):
    assert default_generator(Node("TG", "TG", None, (), subtype)) == name


@pytest.mark.parametrize(
    ("find", "name", "message"),
    [
        (find_generator, "acmee", "Did you mean 'acme'"),
        (
            find_generator,
            "misnamed",
            "acme:Acme of acme must be a subclass of Generator whose name is 'misnamed'",
        ),
        (find_dut, "acme", "must be a subclass of Dut"),
        (find_generator, "half", "lacks the methods load, start, trial"),
        (find_generator, "gone", "does not load: AttributeError"),
        (find_generator, "twice", "offered more than once"),
    ],
)
def test_a_broken_offer_names_its_package(find, name, message):
    with pytest.raises(InputError, match=message):
        find(name)
