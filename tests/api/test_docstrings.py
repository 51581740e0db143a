"""Everything that the library promises says what it does."""

import ast
import inspect
import re
from collections import defaultdict
from itertools import pairwise

import pytest
from support import ROOT

import storykeeper

SURFACE = (ROOT / "tests/released/surface.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def classes():
    """Every class in the source, with its file, by its name."""
    found = defaultdict(dict)
    for path in (ROOT / "src").rglob("*.py"):
        for node in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef):
                found[node.name][path.relative_to(ROOT).as_posix()] = node
    return found


def documented_in(definition):
    """The names in a class that have a docstring, with "" for the class. A field's follows its assignment."""
    methods = [each for each in definition.body if isinstance(each, ast.FunctionDef)]
    names = {each.name for each in methods if ast.get_docstring(each)}
    if ast.get_docstring(definition):
        names.add("")
    for body in (definition.body, *(each.body for each in methods if each.name == "__init__")):
        for statement, following in pairwise([*body, None]):
            if not isinstance(statement, ast.Assign | ast.AnnAssign):
                continue
            has_docstring = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            has_description = any(
                each.arg == "description" for each in getattr(statement.value, "keywords", ())
            )
            if has_docstring or has_description:
                target = statement.target if isinstance(statement, ast.AnnAssign) else statement.targets[0]
                names.add(ast.unparse(target).removeprefix("self."))
    return names


def test_every_public_class_method_property_and_field_has_a_docstring(classes):
    public = set(re.findall(r"^([A-Z][a-z]\w*)(?:\.(\w+)|\()", SURFACE, re.MULTILINE))
    assert {("Chat", "add"), ("Message", "text"), ("NotFound", "")} <= public
    missing = [
        f"{kind}.{member}"
        for kind, member in public | {(kind, "") for kind, _ in public}
        if not any(member in documented_in(each) for each in classes[kind].values())
    ]
    assert sorted(missing) == []


def test_every_public_function_has_a_docstring():
    exported = [getattr(storykeeper, name) for name in storykeeper.__all__]
    assert [each.__name__ for each in filter(inspect.isfunction, exported) if not each.__doc__] == []


def test_no_two_classes_share_a_name(classes):
    assert {name: list(files) for name, files in classes.items() if len(files) > 1 and name[0] != "_"} == {}
