"""What YAML 1.2 and JSON allow, and libyaml or PyYAML alone would refuse or change."""

import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.robustness.test_parsers import steady
from tickwork.model.yamltext.reading import Unparsable, YamlDocument
from tickwork.model.yamltext.writing import to_yaml


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[NO, on, y, ~, True, '1', !!str 1]", ["NO", "on", "y", None, True, "1", "1"]),
        ("%YAML 1.1\n---\na: yes", {"a": "yes"}),
        ("[&a 1, *a, &a 2, *a]", [1, 1, 2, 2]),
        ("a: b\u2028 c\x85\nd: |\n  e\u2029f\n", {"a": "b\u2028 c\x85", "d": "e\u2029f\n"}),
        (r'["\ud83d\ude00", "\uD83D", "\\ud83d", "\\\ud83d"]', ["😀", "\ud83d", r"\ud83d", "\\\ud83d"]),
        ("- \\ud83d\n- '\\ud83d'\n- |-\n  \\ud83d", [r"\ud83d"] * 3),
    ],
    ids=["scalars", "version", "anchor defined again", "separators", "surrogate escapes", "backslashes"],
)
def test_yaml_is_read_by_the_rules_of_version_1_2(text, value):
    assert YamlDocument(text).value == value


@pytest.mark.parametrize("ensure_ascii", [True, False])
def test_json_is_read_unchanged(ensure_ascii):
    value = {"😀": ["a \u2028 b\x85", "\\ud83d", "/\t\n", None]}
    assert YamlDocument(json.dumps(value, ensure_ascii=ensure_ascii, indent="\t")).value == value


@pytest.mark.parametrize(
    ("text", "line"), [("a: |\n   b\n  c\n", 3), ("a: 1\nb: |x\n", 2), ("é: 1\nb: [1", 2), ("é: \u2028\nb: \0", 2)]
)
def test_a_syntax_error_has_its_line(text, line):
    with pytest.raises(Unparsable) as raised:
        YamlDocument(text)
    assert raised.value.fault.line == line


def test_emoji_and_scripts_with_tabs_are_written_readably():
    assert to_yaml({"a": "😀 b", "c": "d\n\te\n"}) == "a: '😀 b'\nc: |\n  d\n  \te\n"


@pytest.mark.parametrize("text", ["\ufdd0c285\ufdef", "\ufdd0\u2028\ufdef", r"\uFDD0 \\ufdd0"])
def test_text_that_looks_like_the_parsers_own_markers_is_unchanged(text):
    assert YamlDocument(to_yaml([text])).value == [text]
    assert YamlDocument(json.dumps([text], ensure_ascii=False)).value == [text]


def test_a_wrong_anchor_name_is_explained():
    with pytest.raises(Unparsable, match="only letters, digits, - and _"):
        YamlDocument("x-retry: &sync.retry {attempts: 5}")


_PIECES = st.sampled_from([*"ab1 :#-?'\"\\\n\t,[{&*!|>%é😀\x85\xa0\u2028\ufeff\0\x7f", "no", "5m", "---", "k" * 1100])
_TEXTS = st.lists(_PIECES, max_size=5).map("".join)
_VALUES = st.recursive(
    _TEXTS | st.none() | st.booleans() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXTS, inner, max_size=3),
    max_leaves=8,
)


@steady
@given(_VALUES)
def test_what_is_written_reads_back_the_same_here_and_by_the_rules_of_version_1_1(value):
    text = to_yaml([value])
    assert YamlDocument(text).value == yaml.safe_load(text) == [value]


@pytest.mark.parametrize(("text", "words"), [("a: 1\n---\nb: 2\n", "another document"), ("a: 1\nb: *c\n", "alias 'c'")])
def test_a_second_document_or_an_unknown_alias_is_refused(text, words):
    with pytest.raises(Unparsable, match=words) as raised:
        YamlDocument(text)
    assert raised.value.fault.line == 2
