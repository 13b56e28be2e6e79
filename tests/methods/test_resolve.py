import json
import re
from pathlib import Path

import pytest

from querist.engine.methods import catalogue, check_size, resolve
from querist.errors import Invalid
from querist.sessions.settings import SessionSettings


def settings(**methods):
    return SessionSettings(classes=["a", "b"], **methods)


@pytest.mark.parametrize(
    ("named", "picked"),
    [
        ({}, ["auto", "auto", "auto"]),
        ({"strategy": "husf"}, ["husf", "auto", "auto"]),
        ({"strategy": "ers-us"}, ["ers-us", "auto", "auto"]),
        ({"strategy": "ers-us", "learner": "naive-bayes"}, ["ers-us", "naive-bayes", "terms"]),
        ({"strategy": "committee"}, ["committee", "auto", "auto"]),
        ({"strategy": "ers-us", "find": {"class": "a"}}, ["ers-us", "auto", "auto"]),
        (
            {"strategy": "effective-features", "features": "vectors"},
            ["effective-features", "naive-bayes", "vectors"],
        ),
        ({"strategy": {"name": "hus", "prefilter": "ers-rs"}}, ["hus", "auto", "auto"]),
        ({"strategy": "committee", "features": "pca"}, ["committee", "auto", "pca"]),
        ({"learner": "naive-bayes"}, ["auto", "naive-bayes", "terms"]),
    ],
)
def test_what_is_not_named_suits_what_is(named, picked):
    choices = resolve(settings(**named)).choices
    assert [choice.name for choice in choices.values()] == picked
    assert resolve(settings(**choices)).choices == choices


def nested(levels):
    return {"name": "random", "prefilter": nested(levels - 1)} if levels else "random"


@pytest.mark.parametrize(
    ("named", "message"),
    [
        ({"strategy": "best"}, "'best'.*uncertainty"),
        ({"learner": "forest", "strategy": "ers"}, "'forest'.*knn"),
        ({"features": "bert", "learner": "naive-bayes"}, "'bert'.*terms"),
        ({"strategy": {"name": "husf", "dept": 3}}, "'dept'.*depth"),
        ({"strategy": {"name": "husf", "depth": 21}}, "depth = 21.*20"),
        ({"strategy": {"name": "hus", "subset": 5}}, "prefilter"),
        ({"strategy": {"name": "hus", "prefilter": "best"}}, "'best'"),
        ({"strategy": {"name": "hus", "prefilter": {"depth": 3}}}, "prefilter"),
        ({"strategy": {"name": "fpl", "arms": ["random", "random"]}}, "twice"),
        ({"strategy": {"name": "fpl", "arms": ["random", "ers-fpl"]}}, "'fpl' twice"),
        ({"strategy": nested(4)}, "too deep"),
        ({"strategy": "ers-us", "learner": "svm"}, "'svm'.*naive-bayes"),
        ({"strategy": "effective-features", "features": "pca"}, "pca.*terms"),
        (
            {"strategy": {"name": "fpl", "reward": "leave-one-out"}, "learner": "svm"},
            "leave-one-out.*'svm'.*'auto'",
        ),
        ({"learner": "naive-bayes", "features": {"name": "vectors", "weighting": "raw"}}, "raw"),
        ({"stop": {"rule": "empty-margin"}}, "'auto'.*svm"),
        ({"learner": {"name": "auto", "noise": 1}}, "'noise'.*none"),
    ],
)
def test_a_refusal_names_the_value_and_the_way_out(named, message):
    with pytest.raises(Invalid, match=message):
        resolve(settings(**named))


@pytest.mark.parametrize(
    "strategy", ["ers", {"name": "ers-us", "prefilter": None}, {"name": "random", "prefilter": "ers"}]
)
def test_unfiltered_ers_is_refused_on_a_large_pool(strategy):
    check_size(settings(strategy=strategy), 5_000)
    with pytest.raises(Invalid, match=r"5,001.*ers-us"):
        check_size(settings(strategy=strategy), 5_001)


@pytest.mark.parametrize(
    "strategy", ["ers-fpl", {"name": "fpl", "arms": ["ers", "hus"], "prefilter": "random"}]
)
def test_filtered_ers_takes_any_pool(strategy):
    assert check_size(settings(strategy=strategy), 10**7) is None


def test_every_number_in_the_catalogue_is_bounded():
    for methods in json.loads(json.dumps(catalogue())).values():
        for method in methods:
            for schema in method["parameters"]["properties"].values():
                for kind in schema.get("anyOf", [schema]):
                    assert kind.get("type") not in ("integer", "number") or "maximum" in kind


def test_the_docs_list_every_method_with_its_parameters():
    page = (Path(__file__).parents[2] / "docs/methods.md").read_text()
    for kind, methods in catalogue().items():
        section = page.split(f"\n## {kind.title()}\n")[1].split("\n## ")[0]
        for method in methods:
            row = re.search(rf"^\| `{method['name']}` \|.*", section, re.MULTILINE)[0]
            for parameter in method["parameters"]["properties"].keys() - {"prefilter", "subset"}:
                assert f"`{parameter}`" in row or "as `" in row
