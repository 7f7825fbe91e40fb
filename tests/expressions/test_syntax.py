import pickle

import pytest

from stanchion.errors import Failure
from stanchion.expressions import ExpressionError, TemplateSyntaxError, compile_template, to_plain, to_text

EXPRESSIONS = {
    "1 + 2 * 3": "7",
    "(1 + 2) * 3": "9",
    "10 - 2 - 3": "5",
    "7 / 2": "3",
    "-7 / 2": "-3",
    "-7 % 3": "-1",
    "7.5 % 2": "1.5",
    "7 / 2.0": "3.5",
    "2.0 * 2": "4.0",
    "5L + 1": "6",
    "10000000.0": "1.0E7",
    "0.00012": "1.2E-4",
    "'n' + 1 + 2": "n12",
    "1 + 2 + 'n'": "3n",
    "'n' + null": "nnull",
    "'n' ~ null ~ true": "ntrue",
    "[1] + 2 + [3]": "[1,2,3]",
    "[1, 2, 3] - [2]": "[1,3]",
    "'' ~ [1, 'a', null] ~ {'k': [true]}": "[1, a, null]{k=[true]}",
    "{'a': null, 'b': [null, 'é'], 'c': {'d': 1}}": '{"b":[null,"é"],"c":{"d":1}}',
    "{'a':{'b':1}}.a.b": "1",
    "null": "",
    "1 == 1.0": "true",
    "1 == '1'": "false",
    "true == 1": "false",
    "[true] == [1]": "false",
    "{'a': [1]} equals {'a': [1.0]}": "true",
    "outputs.a.rows[0] != {'id': 1}": "false",
    "1 < 2 and 2 <= 2 and 3 > 2 and 2 >= 3": "false",
    "true or false and false": "true",
    "true or missing": "true",
    "'a' and 1": "true",
    "not true == 1": "false",
    "not (1 == 2)": "true",
    "'a' ~ 'b' | upper": "AB",
    "'a' + 'b' | upper": "aB",
    "'a' | upper ~ 'b'": "Ab",
    "missing ?? 'b' | upper": "B",
    "'a' ~ missing ?? 'b'": "ab",
    "inputs.nothing ?? inputs.no.such ?? 3": "3",
    "inputs.nothing ??? 'b'": "",
    "inputs.absent ??? 'b'": "b",
    "inputs.blank ?? 'b'": " ",
    "inputs.blank | default('b')": "b",
    "missing[0].a | default('b')": "b",
    "0 | default('b')": "0",
    "false ? 1 : true ? 2 : 3": "2",
    "null ? 1 : 2": "2",
    "true ? 'ok' : missing": "ok",
    "'abc' contains 'bc'": "true",
    "[1, 2] contains 2": "true",
    "[1, 2] contains [2, 1]": "true",
    "[1, 2] contains true": "false",
    "inputs contains 'count'": "true",
    "null contains 1": "false",
    "inputs.name isIn ['Ada']": "true",
    "[1] isIn [1, 2]": "false",
    "1..3": "[1,2,3]",
    "'a'..'c'": '["a","b","c"]',
    "outputs.a.rows.1.id": "2",
    "outputs['a'][\"rows\"][inputs.count - 3].id": "1",
    "outputs.1st.value": "1",
    "inputs['my-id']": "dash",
    "{'1': 'one'}[1]": "one",
    "inputs.count-1": "2",
    '"#{inputs.name}: #{ {\'k\': "#{1 + 1}"}.k } #"': "Ada: 2 #",
    "'#{1}'": "#{1}",
    r"'it\'s \n'": r"it's \n",
    "'}} %}'": "}} %}",
    "missing.a is defined": "false",
    "inputs.nothing is defined": "false",
    "inputs.name is not defined": "false",
    "inputs.nothing is null": "true",
    "inputs.blank is empty": "true",
    "0 is empty": "false",
    "1 + 1 is even": "true",
    "-3 is odd": "true",
    "outputs is map": "true",
    "outputs is iterable": "false",
    "'[1]' is json": "true",
    "'NaN' is json": "false",
    "$user.name": "Ada",
    "$now == now()": "true",
}


@pytest.mark.parametrize(("expression", "text"), EXPRESSIONS.items())
def test_expressions(render, expression, text):
    assert render("{{ " + expression + " }}") == text


TEMPLATES = {
    "a { b } }} %}\n": "a { b } }} %}\n",
    "{{1}}\n{{-1}}{{{'a':1}}}": '1\n-1{"a":1}',
    "a \n{{- 1 -}} \n b": "a1b",
    "a {%- if true -%} b {%- endif -%} c": "abc",
    "a {# {{ no #} b {#- c -#} d": "a  bd",
    "{% if 0 %}a{% elseif '' %}b{% elseif 'false' %}c{% else %}d{% endif %}": "c",
    "{% if false %}a{% else %}b{% endif %}": "b",
    "{% for i in [7, 8] %}{{ loop.index }}{{ loop.revindex }}{{ loop.length }} {% endfor %}": "012 102 ",
    "{% for i in 1..3 %}{{ loop.first ? '<' : '' }}{{ i }}{{ loop.last ? '>' : ',' }}{% endfor %}": "<1,2,3>",
    "{% for e in {'a': 1} %}{{ e.key }}={{ e.value }}{% endfor %}": "a=1",
    "{% for i in [] %}a{% else %}none{% endfor %}": "none",
    "{% for i in 1..2 %}{% for i in 5..6 %}{% endfor %}{{ i }}{{ loop.index }}{% endfor %}": "1021",
    "{% set n = 0 %}{% for i in 1..3 %}{% set n = n + i %}{% endfor %}{{ n }}": "6",
    "{% for i in 1..3 %}{% set t = 1 %}{% endfor %}{{ t is defined }}": "false",
    "{% set inputs = inputs.name %}{{ inputs }}": "Ada",
    "{% filter lower | capitalize %}HI {{ inputs.name }}{% endfilter %}": "Hi ada",
    "{{ m(1) }}{{ m(b=3) }}{% macro m(a, b=2) %}[{{ a }}{{ b }}]{% endmacro %}": "[12][3]",
    "{% macro m(n) %}{{ n }}{{ n > 0 ? m(n - 1) : '' }}{% endmacro %}{{ m(3) }}": "3210",
    "{% set v = 1 %}{% macro m() %}{{ v ?? inputs.name }}{% endmacro %}{{ m() }}": "Ada",
    "{% raw %}{{ a }}{% if %}{% endraw %}": "{{ a }}{% if %}",
    "{% verbatim -%} {# {%- endverbatim %}": "{#",
    "{% block 'b' %}{{ 1 }}{% endblock b %}{{ block('b') }}": "11",
    "{% set t = '<' %}{% autoescape %}{{ t }}{{ t | raw }}{% endautoescape %}": "&lt;<",
    "{% autoescape %}{{ '<' | escape }}{{ '<' }}{% endautoescape %}": "&lt;<",
    "{% set t = 'a b' %}{% autoescape 'url_param' %}{{ t }}{% endautoescape %}{{ t }}": "a%20ba b",
}


@pytest.mark.parametrize(("source", "text"), TEMPLATES.items())
def test_tags(render, source, text):
    assert render(source) == text


def test_autoescape_keeps_a_macros_markup_and_escapes_its_values(render):
    source = "{% macro m() %}<b>{{ x }}</b>{% endmacro %}{% autoescape %}{{ m() }}{% endautoescape %}"
    assert render(source, "<") == "<b>&lt;</b>"


MALFORMED = {
    "a\n {{ 1 + }}": "expected a value, but found '}', at line 2, column 9",
    "{{ a": "expected '}}', but found the end",
    "{{ 'a }}": "the quote is never closed",
    "{# a": "the comment is never closed",
    "x {% if a %}{{ b }}": "never closed with {% endif %}, at line 1, column 3",
    "{% raw %}": "never closed with {% endraw %}",
    "{% for a in b %}{% endif %}": "'endif' does not belong",
    "{% if a %}{% elif b %}{% endif %}": "did you mean 'elseif'",
    "{% include 'a' %}": "'include' is not supported",
    "{% extends 'a' %}": "'extends' is not supported",
    "{{ a | uper }}": "unknown filter 'uper' (did you mean 'upper'?)",
    "{{ secrets('a') }}": "did you mean 'secret'",
    "{{ a is emty }}": "did you mean 'empty'",
    "{{ a | date(timezone='UTC') }}": "did you mean 'timeZone'",
    "{{ a | upper(1) }}": "too many arguments for upper()",
    "{{ a | chunk }}": "needs the argument 'size'",
    "{{ kv('a', key='b') }}": "given twice",
    "{{ kv(key='a', 'b') }}": "cannot follow a named one",
    "{{ a in b }}": "isIn",
    "{{ a.upper() }}": "no methods",
    "{{ outputs.run-1st.value }}": "needs brackets",
    "{% macro now() %}{% endmacro %}": "already a macro or function",
    "{% block a %}{% endblock b %}": "is named 'a'",
    "{% set true = 1 %}": "the name of a variable",
}


@pytest.mark.parametrize(("source", "cause"), MALFORMED.items())
def test_malformed_templates_are_refused_with_cause_and_place(source, cause):
    with pytest.raises(TemplateSyntaxError, match=r"line \d+, column \d+") as caught:
        compile_template(source)
    assert cause in str(caught.value)


FAULTS = {
    "{{ ko }}": "'ko' is not defined, in {{ ko }}",
    "a {{ outputs.b.c }}": "'outputs.b.c' is not defined: there is no key 'b', in {{ outputs.b.c }}",
    "{{ outputs.a.rows[2] }}": "no item '2' in a list of 2",
    "{{ outputs.a.rows[-1] }}": "no item '-1'",
    "{{ inputs.nothing.a }}": "no key 'a' in null",
    "{{ ko is null }}": "'ko' is not defined",
    "{{ ko is empty }}": "'ko' is not defined",
    "{{ (1 / 0) ?? 1 }}": "division by zero",
    "{{ '2' > 1 }}": "expected a number, not the text '2'",
    "{{ true + 1 }}": "expected a number, not true",
    "{% if false %}{% elseif null %}{% endif %}": "null is neither true nor false",
    "{% if [1] %}{% endif %}": "a list is neither true nor false",
    "{% for c in 'ab' %}{% endfor %}": "expected a list or a map",
    "{{ block('b') }}": "unknown block 'b'",
    "{{ inputs.name.__class__ }}": "no key '__class__'",
    "{{ outputs.data }}": "no key 'data'",
    "{{ inputs['items'] }}": "no key 'items'",
}


@pytest.mark.parametrize(("source", "cause"), FAULTS.items())
def test_faults_name_their_cause(render, source, cause):
    with pytest.raises(ExpressionError) as caught:
        render(source)
    assert caught.value.code == "EXPRESSION_ERROR"
    assert cause in pickle.loads(pickle.dumps(caught.value)).message


def test_a_failure_of_the_scope_passes_through(render):
    with pytest.raises(Failure, match="SECRET_NOT_FOUND"):
        render("{{ secret('NONE') ?? 'a' }}")


@pytest.mark.parametrize(
    ("source", "value"),
    [
        (" {{ inputs.count }}\n", 3),
        ("{{ inputs.count }} ", "3 "),
        (" {{ 'a' }}", " a"),
        ("{{ null }}", None),
        ("{{ outputs.a }}", {"value": "A", "rows": [{"id": 1}, {"id": 2}]}),
        ("{{ {'a': null} }}", {"a": None}),
        ("{{ [1] }}", [1]),
        ("{{ 1 | toJson }}", "1"),
        ("{{ 1 }}{{ 2 }}", "12"),
        ("{% if true %}{{ 1 }}{% endif %}", "1"),
        ("3", "3"),
    ],
)
def test_one_expression_keeps_its_type(host, source, value):
    result = compile_template(source).value(host())
    assert (result, type(result)) == (value, type(value))


def test_conditions(host):
    template = compile_template("{{ x }}")
    assert not any(template.holds(host(x)) for x in (False, " False\n", 0, "-0", "", None, [], {}))
    assert all(template.holds(host(x)) for x in (True, "no", "null", 0.0, [0], 2))


def test_lazy_maps_are_walked_only_when_printed(host):
    scope = host()
    assert compile_template("{% set o = [outputs] %}{{ o[0].a.value }}{{ outputs contains 'a' }}").render(
        scope
    )
    assert scope.names["outputs"].walks == 0
    assert type(to_plain(scope.names["outputs"])["a"]) is dict
    assert to_text(scope.names["outputs"]["a"]).startswith('{"value":"A"')


@pytest.mark.parametrize(
    ("source", "paths"),
    [
        ("{{ outputs.a['b'][0].c }}{{ $user.name }}{{ $now }}", {"outputs.a.b.0.c", "$user.name"}),
        ("{{ outputs.a[taskrun.value].v }}", {"outputs.a", "taskrun.value"}),
        ("{{ a ~ b.c ?? d ??? e }}", {"a", "e"}),
        ("{{ a + b | default(c) }}", {"a", "c"}),
        ("{% if a.b is defined %}{{ a.b.c }}{{ a.d }}{% endif %}", {"a.d"}),
        ("{% set a = a.b %}{{ a.c }}", {"a.b"}),
        ("{% for i in l %}{{ i }}{{ loop.index }}{% endfor %}{{ i.x }}", {"l", "i.x"}),
        ('{% macro m(p) %}{{ p }}{{ "#{q}" }}{% endmacro %}', {"q"}),
    ],
)
def test_references(source, paths):
    assert {".".join(path) for path in compile_template(source).references} == paths


@pytest.mark.parametrize(
    ("source", "pairs"),
    [
        ("{{inputs.server-fqn}}", {("inputs", "server-fqn")}),
        ("{{ outputs.a-b-c.value ?? 1 }}", {("outputs", "a-b"), ("outputs", "a-b-c")}),
        ("{{ outputs.1-a.value }}", {("outputs", "1-a")}),
        ("{{ inputs.a - b }}{{ inputs['a-b'] }}{{ inputs.a.b-c }}{{ inputs.a-}}", set()),
    ],
)
def test_hyphenated_ids(source, pairs):
    assert compile_template(source).hyphenated == pairs


def test_functions_that_need_the_host_are_listed():
    template = compile_template("{{ kv('a') | jq('.') | first }}{{ renderOnce(now()) }}")
    assert template.functions == {"kv", "jq", "render"}
    assert compile_template(template.source) is template
