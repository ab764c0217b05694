import pytest

from localmem import LocalmemError
from localmem.inference import sandbox
from localmem.inference.template import ChatTemplate, TemplateRefusal

DOUBLING = "{% set n = namespace(s='ab') %}{% for _ in range(99) %}{% set n.s = STEP %}{% endfor %}"


def render(source):
    return ChatTemplate(source, "", "").render([{"role": "user", "content": "Hi"}])


@pytest.mark.parametrize(
    "source",
    [
        "{{ ''.__class__.__mro__ }}",
        "{{ raise_exception.__globals__['json'] }}",
        "{{ '{0.__class__.__mro__}'.format('') }}",
        "{{ ('' | attr('__class__')).__mro__ }}",
        "{{ messages.clear() }}",
        "{% include 'pyproject.toml' %}",
        "{{ range(10 ** 9) | list }}",
        "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}",
    ],
)
def test_a_template_reaches_nothing_outside(source):
    with pytest.raises(TemplateRefusal):
        render(source)


@pytest.mark.parametrize(
    "source",
    [
        "{% set r = range(99999) %}{% for a in r %}{% for b in r if false %}{% endfor %}{% endfor %}",
        "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(50) }}",
    ],
    ids=["loops", "recursion"],
)
def test_a_template_that_does_not_end_is_stopped(source, monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SECONDS", 0.3)
    with pytest.raises(LocalmemError, match=r"chat template fails.*runs for over 0\.3 seconds"):
        render(source)


@pytest.mark.parametrize(
    "source",
    [
        "{{ 9 ** (9 ** 9) }}",
        "{{ 'a' * 10 ** 11 }}",
        "{% set s = 'a' * 10 ** 3 %}{% for _ in range(99999) %}{{ s }}{% endfor %}",
        *(
            DOUBLING.replace("STEP", step)
            for step in ("n.s + n.s", "n.s ~ n.s", "[n.s, n.s] | join", "'%s%s' % (n.s, n.s)")
        ),
    ],
    ids=range(7),
)
def test_a_template_that_grows_is_stopped_by_its_size_and_not_by_the_clock(source, monkeypatch):
    monkeypatch.setattr(sandbox, "MAX_SIZE", 1 << 16)
    with pytest.raises(LocalmemError, match=r"chat template fails.*it builds too"):
        render(source)


@pytest.mark.parametrize("source", ["{% if %}", "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}"], ids=range(2))
def test_a_broken_template_is_refused(source):
    with pytest.raises(LocalmemError, match="chat template fails"):
        render(source)


def test_the_checks_leave_a_templates_meaning_alone():
    source = (
        "{% macro box() %}[{{ caller() }}]{% endmacro %}{% call box() %}{{ 'a' ~ 2 * 3 }}{% endcall %}"
        "{% for c in 'xy' %}{{ loop.length }}{{ loop.last }}{% endfor %}{% filter upper %}é{% endfilter %}"
        "{% set t | trim %} b {% endset %}{{ t }}{% generation %}{{ {'k': 'ü'} | tojson }}{% endgeneration %}"
    )
    assert render(source) == '[a6]2False2TrueÉb{"k": "ü"}'
