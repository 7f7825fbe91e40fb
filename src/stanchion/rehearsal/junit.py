"""Test results as JUnit XML, which CI systems show."""

import re
from collections.abc import Sequence
from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stanchion.rehearsal.cases import Result

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def _text(text: object) -> str:
    return _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", str(text))


def _totals(results: Sequence[Result]) -> dict[str, str]:
    return {
        "tests": str(len(results)),
        "failures": str(sum(bool(each.differences) for each in results)),
        "errors": "0",
        "time": f"{sum(each.seconds for each in results):.3f}",
    }


def junit(results: Sequence[Result]) -> bytes:
    root = Element("testsuites", _totals(results))
    for path, grouped in groupby(results, lambda result: result.path):
        members = list(grouped)
        suite = SubElement(root, "testsuite", _totals(members), name=_text(path))
        for result in members:
            case = SubElement(
                suite,
                "testcase",
                name=_text(result.name),
                classname=_text(path),
                time=f"{result.seconds:.3f}",
            )
            if result.differences:
                failure = SubElement(case, "failure", message=_text(result.differences[0]))
                failure.text = _text("\n".join(result.differences))
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document
