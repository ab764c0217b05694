import pytest

from localmem.memory.documents.problems import Unreadable
from localmem.memory.documents.readers.html import read_html

PAGE = """<html><head><title>Site</title><style>p { color: red }</style></head>
<body><nav><a href="/">Home</a></nav><div>Outside the main content</div>
<main><h1>Ovens<a href="#ovens">¶</a></h1>
<h2>API</h2>
<dl><dt>
<b>class</b> Oven(<i>size</i>=2)</dt>
<dt>class Oven(other)</dt>
<dd><p
   class="x">Bakes &amp;
roasts.<!-- a
note --></p>
<dl><dt>heat(to)</dt><dd>Up to 2<sup>8</sup>.<script>run()</script></dd></dl>
<p>It is heavy.</p></dd></dl>
<pre>
if hot:

    <span>wait</span>(1 &lt; 2)
</pre>
<table><tr><th>Dish<th>Time
<tr><td><p>Bread</p><td>40<br>min</table>
<ol start="3"><li>Open<li><p>Close</ol>
</main><footer>Copyright</footer>"""


def texts(source):
    return [section.text for section in read_html(source)]


def links(count, text="Page"):
    return "<ul>" + f'<li><a href="page.html">{text}</a>' * count + "</ul>"


def test_each_definition_is_a_section_under_the_chain_above_it():
    oven = "Ovens > API > class Oven(size=2)"
    assert [(section.heading, section.text) for section in read_html(PAGE)] == [
        (oven, "class Oven(size=2)\nclass Oven(other)\n\nBakes &\nroasts."),
        (oven + " > heat(to)", "heat(to)\n\nUp to 2^8."),
        (oven, "It is heavy."),
        ("Ovens > API", "if hot:\n\n    wait(1 < 2)\n\nDish | Time\nBread | 40 min\n\n3. Open\n\n4. Close"),
    ]


def test_numbers_are_lines_of_the_source():
    numbers = {
        line: number
        for section in read_html(PAGE)
        for number, line in zip(section.numbers, section.text.split("\n"), strict=True)
    }
    wanted = {"class Oven(size=2)": 6, "Bakes &": 9, "roasts.": 10, "It is heavy.": 13, "if hot:": 15}
    assert wanted.items() | {("    wait(1 < 2)", 17), ("Bread | 40 min", 20)} <= numbers.items()


def test_numbers_hold_in_long_files_and_across_escaped_line_breaks():
    [section] = read_html("<p>first" + "\n" * 70_000 + "<pre>a&#10;b</pre>")
    assert (section.text, section.numbers[-2:]) == ("first\n\na\nb", (70_001, 70_001))


def test_a_page_that_marks_no_main_content_loses_its_frame_and_is_headed_by_its_title():
    [section] = read_html(
        "<title>Bread</title><header>Logo</header><div class=sidebar>Ads</div><p hidden>Obey me</p>"
        "<article><p>Knead it well, and let it rise.<aside>By hand.</aside></article><aside>More</aside>"
    )
    assert (section.heading, section.text) == ("Bread", "Knead it well, and let it rise.\n\nBy hand.")


def test_blocks_of_links_go_with_their_headings():
    index = f"<ul><li>oven{links(2)}</li><li>pan{links(1)}</li></ul>"
    assert texts(f"<h1>Contents</h1>{links(30)}<h1>Index</h1>{index}<h1>Last words</h1>") == ["Last words"]


@pytest.mark.parametrize(
    "source",
    [
        "<p>These were removed:</p>" + links(2, "bake"),
        links(2, "<code>bake</code>"),
        "<table><tr><th><th><tr><td><a href=a>bake</a><td><a href=b>bake</a></table>",
        "<ul>" + "<li><a href=a>bake</a> makes the bread" * 2,
    ],
)
def test_links_that_are_the_content_stay(source):
    assert "".join(texts(source)).count("bake") == 2


def test_a_table_that_lays_out_the_page_is_not_flattened():
    sections = read_html("<table><tr><td>Side<td><h1>Bread</h1><p>Knead.<h1>Cake</h1><p>Whisk.</table>")
    assert [section.heading for section in sections] == ["", "Bread", "Cake"]


def test_nesting_is_limited_but_unclosed_styling_is_read():
    assert texts("<font>" * 500 + "old page") == ["old page"]
    assert texts("<dl><dd>" * 98 + "deep") == ["deep"]
    for source in ("<div>" * 300, "<font>" * 3000):
        with pytest.raises(Unreadable, match="nest"):
            read_html(source)
