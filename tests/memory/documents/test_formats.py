import random

import docx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from localmem.memory.documents import contents, formats
from localmem.memory.documents.problems import Skipped, Unreadable
from localmem.memory.documents.readers import pdf as pdf_reader
from localmem.memory.documents.readers import word as word_reader
from localmem.memory.documents.sections import MAX_SECTION_CHARACTERS
from tests.memory.documents.files import PICTURE, pdf, word

NOISE = random.Random(0).randbytes(3000)


@pytest.fixture
def read(tmp_path):
    def read(name, data):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return formats.read_file(tmp_path / name, name)

    return read


def outline(found):
    return [(section.heading, section.numbers[0], section.text) for section in found.sections]


def rows(found):
    lines = (zip(part.numbers, part.text.split("\n"), strict=True) for part in found.sections)
    return [row for part in lines for row in part if row[1]]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("Zoë’s café costs €5.", name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        ("Встреча завтра в десять.", "cp1251"),
        ("Zażółć gęślą jaźń, proszę pana.", "cp1250"),
        ("会議は明日の十時です。", "cp932"),
    ],
)
def test_encodings_and_line_ends(read, text, encoding, newline):
    found = read("NOTES.MD", f"# Plan{newline}{newline}{text}{newline}".encode(encoding))
    assert outline(found) == [("Plan", 1, f"# Plan\n\n{text}")]


def test_the_encoding_is_judged_by_the_whole_file(read):
    assert read("a.txt", "plain words\n" * 30_000 + "café").sections[-1].text.endswith("café")


@pytest.mark.parametrize("piece", ["Some words here. ", "x"])
def test_one_enormous_line_is_cut_and_loses_nothing(read, piece):
    line = piece * (300_000 // len(piece))
    sections = read("a.txt", line).sections
    assert "".join(section.text for section in sections) == line
    assert {section.numbers for section in sections} == {(1,)}
    assert max(len(section.text) for section in sections) <= MAX_SECTION_CHARACTERS


@given(
    st.lists(st.sampled_from(["", "# a", "## b", "===", "---", "```", "text", "a\fb", "long " * 700])),
    st.sampled_from(["a.txt", "a.md", "a.rst", "a.py"]),
)
def test_text_is_verbatim_at_its_line_and_only_titles_are_left_out(lines, name):
    found = formats.read_string("\n".join(lines), name)
    kept = rows(found)
    assert kept == sorted(set(kept))
    assert all(lines[number - 1] == text for number, text in kept)
    assert all(len(section.text) <= MAX_SECTION_CHARACTERS for section in found.sections)
    headings = " ".join(section.heading for section in found.sections)
    for _, text in set(enumerate(lines, 1)) - set(kept):
        assert " ".join(text.strip("#=-` ").split()) in headings


def test_markdown_is_cut_at_headings_but_not_in_fences_or_front_matter(read):
    source = "---\ntitle: x\n---\n# Bread\n\n## Dough\n```sh\n# knead\n```\n\nCake\n====\nWhisk."
    assert outline(read("a.md", source)) == [
        ("", 1, "---\ntitle: x\n---"),
        ("Bread > Dough", 6, "## Dough\n```sh\n# knead\n```"),
        ("Cake", 11, "Cake\n====\nWhisk."),
    ]


def test_restructured_text_takes_its_levels_from_the_order_of_styles(read):
    source = (
        "=====\nBread\n=====\nGood.\n\nDough\n=====\nKnead.\n\n----\n\nRest\n~~~~\nWait.\n\nOven\n====\nHot."
    )
    assert [heading for heading, _, _ in outline(read("a.rst", source))] == [
        "Bread",
        "Bread > Dough",
        "Bread > Dough > Rest",
        "Bread > Oven",
    ]


@pytest.mark.parametrize(
    ("source", "number"),
    [
        ('name,price,note\nTea,"1,50","hot,\nsweet"\nCake,3,\n', 2),
        ("name;price;note\nTea;1,50;hot, sweet\nCake;3;\n", 2),
        ("name\tprice\tnote\nTea\t1,50\thot, sweet\nCake\t3\t\n", 2),
        ("sep=|\nname|price|note\nTea|1,50|hot, sweet\nCake|3|\n", 2),
        ("Menu;;\nPrinted;today;\n;;\nname;price;note\nTea;1,50;hot, sweet\nCake;3;\n", 5),
    ],
)
def test_a_row_names_its_columns(read, source, number):
    found = read("menu.csv", source)
    assert found.unit == "row"
    assert rows(found)[-2:] == [
        (number, "name: Tea; price: 1,50; note: hot, sweet"),
        (number + 1, "name: Cake; price: 3"),
    ]


def test_tables_with_titles_no_header_or_extra_cells_lose_nothing(read):
    assert outline(read("a.csv", "Menu\nname,2024\nTea,1,x\nJam,2\nPie,3"))[0][:2] == ("Menu", 1)
    assert rows(read("a.csv", "name,2024\nTea,1,x\nJam,2"))[0] == (2, "name: Tea; 2024: 1; x")
    assert rows(read("a.csv", "Tea,1.5\nCake,3")) == [(1, "Tea; 1.5"), (2, "Cake; 3")]


def test_a_table_with_an_open_quote_is_read_as_text_and_says_so(read):
    found = read("a.csv", 'name,note\nTea,"hot\nCake,sweet\n')
    assert (found.unit, rows(found)[-1]) == ("line", (3, "Cake,sweet"))
    assert "quotation marks" in found.gap


def test_json_lines_are_unescaped_and_bad_lines_stay(read):
    source = (
        '{"who": {"name": "Zo\\u00eb"}, "n": 1.10, "tags": ["a", "b"], "ok": null}\n\n{"cut\n' + "[" * 3000
    )
    assert rows(read("a.jsonl", source)) == [
        (1, "who.name: Zoë; n: 1.10; tags: a, b; ok: null"),
        (3, '{"cut'),
        (4, "[" * 3000),
    ]


def test_a_pdf_is_read_by_page_under_its_bookmarks(read):
    data = pdf(["Intro.", "1 Bread", "Knead."], [], ["Bake."], PICTURE, bookmarks=[(b"Bread", 0)])
    found = read("no-ending", data)
    assert found.unit == "page"
    assert outline(found) == [("", 1, "Intro."), ("Bread", 1, "1 Bread\nKnead."), ("Bread", 3, "Bake.")]
    assert "scanned pictures, which need an OCR tool: 4." in found.gap


def test_word_has_its_headings_tables_insertions_and_footnotes(read):
    document = docx.Document()
    document.add_heading("Menu", 0)
    document.add_heading("Bread", 1)
    document.add_paragraph("")
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Dish", "Time", "Rye", "40\nmin"], strict=True):
        cell.text = text
    document.add_heading("Cake", 1)
    tracked = (
        b"<w:sdt><w:sdtContent><w:p><w:del><w:r><w:delText>Stir</w:delText></w:r></w:del>"
        b'<w:ins><w:r><w:t>Whisk.</w:t><w:footnoteReference w:id="2"/></w:r></w:ins>'
        b"</w:p></w:sdtContent></w:sdt>"
    )
    note = b'<w:footnote w:id="2"><w:p><w:r><w:t>By hand.</w:t></w:r></w:p></w:footnote>'
    found = read("a.DOCX", word(document, tracked, note))
    assert found.unit == "paragraph"
    assert outline(found) == [
        ("Menu > Bread", 2, "Bread\n\nDish | Time\nRye | 40 min"),
        ("Menu > Cake", 5, "Cake\n\nWhisk.\nBy hand."),
    ]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("scan.pdf", pdf(PICTURE, PICTURE), "scanned"),
        ("locked.pdf", pdf(["Secret"], encrypted=True), "encrypted"),
        ("cut.pdf", pdf(["Text"])[:60], "damaged"),
        ("empty.pdf", b"", "damaged"),
        ("locked.docx", b"\xd0\xcf\x11\xe0" + NOISE, "encrypted"),
        ("cut.docx", word()[:5000], "damaged"),
        ("noise.txt", NOISE, "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(read, name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read(name, data)


@pytest.mark.parametrize(("name", "reason"), [("program", "binary"), ("a.XLSX", r"not read \(.xlsx")])
def test_what_is_no_document_is_skipped_whatever_its_size(read, monkeypatch, name, reason):
    monkeypatch.setattr(formats, "MAX_TEXT_BYTES", 10)
    with pytest.raises(Skipped, match=reason):
        read(name, NOISE)


@pytest.mark.parametrize(
    ("module", "limit", "name", "data"),
    [
        (formats, "MAX_TEXT_BYTES", "a.txt", b"words"),
        (formats, "MAX_PDF_OR_WORD_BYTES", "a.pdf", pdf(["a"])),
        (contents, "MAX_CHARACTERS", "a.csv", b"a,b\nc,d"),
        (pdf_reader, "MAX_PAGES", "a.pdf", pdf(["a"], ["b"])),
        (word_reader, "MAX_EXPANDED_BYTES", "a.docx", word()),
        (word_reader, "MAX_XML_BYTES", "a.docx", word()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_limits(read, monkeypatch, module, limit, name, data):
    read(name, data)
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(Unreadable, match=r"over .* Split it"):
        read(name, data)
