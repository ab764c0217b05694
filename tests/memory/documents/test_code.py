import pytest

from localmem.memory.documents.formats import read_string
from localmem.memory.documents.readers.code import LANGUAGES

PYTHON = '''import os
LIMIT = 3  # of tries
def first():
    """def not_one():"""
    def inner(): pass

class Oven:
    # Turns it on.
    @property
    def heat(self):
        return 1
    size = 2

print("done")
'''

SAMPLES = {
    ".c": ("struct pan { int a; };\nstatic char *heat(struct pan *p) {\n  return 0;\n}\n", ["pan", "heat"]),
    ".cpp": (
        "class Oven {\n  void heat() {}\n};\nint Oven::cool() {\n}\n",
        ["Oven", "Oven > heat", "Oven::cool"],
    ),
    ".cs": ("class Oven {\n  void Heat() {\n  }\n}\n", ["Oven", "Oven > Heat"]),
    ".go": ("type Oven struct {\n}\n// Heat heats.\nfunc (o Oven) Heat() {\n}\n", ["Oven", "Heat"]),
    ".java": ("class Oven {\n  @Override\n  void heat() {\n  }\n}\n", ["Oven", "Oven > heat"]),
    ".js": (
        "export const heat = () => {\n};\nclass Oven {\n  cool() {}\n}\n",
        ["heat", "Oven", "Oven > cool"],
    ),
    ".kt": ("class Oven {\n  fun heat() {\n  }\n}\n", ["Oven", "Oven > heat"]),
    ".lua": ("local function heat()\n  return 1\nend\n", ["heat"]),
    ".php": ("<?php\nclass Oven {\n  function heat() {\n  }\n}\n", ["", "Oven", "Oven > heat"]),
    ".py": ("async def heat():\n    pass\n", ["heat"]),
    ".rb": ("class Oven\n  def heat\n    1\n  end\nend\n", ["Oven", "Oven > heat"]),
    ".rs": ("impl Drop for Oven {\n  #[inline]\n  fn drop() {\n  }\n}\n", ["Oven", "Oven > drop"]),
    ".scala": ("object Oven {\n  def heat() = 1\n}\n", ["Oven", "Oven > heat"]),
    ".sh": ("heat() {\n  echo on\n}\nheat\n", ["heat", ""]),
    ".swift": ("struct Oven {\n  func heat() {\n  }\n}\n", ["Oven", "Oven > heat"]),
    ".ts": ("interface Oven {\n  a: 1\n}\nexport function heat() {\n}\n", ["Oven", "heat"]),
    ".tsx": ("const Oven = () => (\n  <p>hot</p>\n);\n", ["Oven"]),
}


def test_a_definition_has_its_comments_and_ends_where_it_ends():
    sections = read_string(PYTHON, "OVEN.PY").sections
    assert [(section.heading, section.numbers) for section in sections] == [
        ("", (1, 2)),
        ("first", (3, 4, 5)),
        ("Oven", (7,)),
        ("Oven > heat", (8, 9, 10, 11)),
        ("Oven", (12,)),
        ("", (14,)),
    ]


@pytest.mark.parametrize("suffix", SAMPLES)
def test_each_language_is_cut_at_its_definitions_and_loses_no_line(suffix):
    source, headings = SAMPLES[suffix]
    sections = read_string(source, "oven" + suffix).sections
    assert [section.heading for section in sections] == headings
    assert "\n".join(section.text for section in sections) == source.strip()


def test_every_language_has_a_sample():
    assert {LANGUAGES[suffix] for suffix in SAMPLES} == set(LANGUAGES.values())


@pytest.mark.parametrize("source", ["function a(){} function b(){}", "class {{ function (", "(" * 5000])
def test_minified_and_broken_code_is_kept_once(source):
    assert "".join(section.text for section in read_string(source, "a.js").sections) == source
