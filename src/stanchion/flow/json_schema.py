"""Checking values against the JSON Schemas that flows carry."""

from typing import Any


def _validator(schema: Any) -> Any:
    import jsonschema_rs

    def refuse(uri: str) -> Any:
        # The library would otherwise follow file:// and http:// references.
        raise ValueError(f"a schema cannot refer to another document ({uri})")

    return jsonschema_rs.validator_for(schema, retriever=refuse)


def schema_problem(schema: Any) -> str | None:
    """Why this is not a usable schema."""
    try:
        _validator(schema)
    except Exception as error:  # the library's errors share no base
        return str(error).splitlines()[0]
    return None


def violations(schema: Any, value: Any) -> list[str]:
    return [
        f"{'.'.join(map(str, error.instance_path))}: {error.message}"
        if error.instance_path
        else error.message
        for error in _validator(schema).iter_errors(value)
    ]
