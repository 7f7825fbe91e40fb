from concurrent.futures import ThreadPoolExecutor

import pytest

from stanchion.workers.typescript import syntax_problem


@pytest.mark.parametrize(
    "source",
    [
        "(e: StepError): Mapped => ({ code: e.payload?.code as string })",
        "async function (context) { return {} }",
        "function named<T>(context: T) { return {} };  // done\n",
        "\ufeff// a comment\r\n() => 1;\r\n",
        "interface Fault { code: string }\ntype Id = string;\n(e: Fault) => e",
        "import type { Fault } from './types';\nenum Kind { A }\nexport default () => Kind.A",
        "const map = () => 1; export { map as default }",
        "declare namespace Types { const a: 1 }\nexport default () => 'namespace x {'",
        "(() => { for (;;) {} })()",
    ],
)
def test_accepted_without_being_run(source):
    assert syntax_problem(source) is None


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("(e) => {\n  return { code: }\n}", "(2:"),
        ("mapper.ts", "write one function"),
        ("", "write one function"),
        ("function helper() {}\nconst main = () => 1", "default export"),
        ("export const main = () => 1", "default export"),
        ("namespace N { export const a = 1 }\nexport default () => N.a", "namespace"),
        ("import fs from 'fs';\nexport default () => fs", "only types can be imported"),
        ("() => { let a; let a }", "redefinition"),
    ],
)
def test_refused_with_the_cause(source, cause):
    assert cause in syntax_problem(source)


def test_any_thread_may_check():
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(syntax_problem, [f"() => {n}" for n in range(4)])) == [None] * 4
