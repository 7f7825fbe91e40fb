"""The checks that a record must pass."""

import json


def sort_out(records):
    """One bad record must not hold back its page, so it is set aside with the reason."""
    good, bad = [], []
    for record in records:
        if problem := problem_with(record):
            bad.append({"id": record["id"], "problem": problem, "record": json.dumps(record)})
        else:
            good.append(record)
    return {"good": good, "bad": bad}


def problem_with(record):
    if "@" not in (record.get("email") or ""):
        return "it has no e-mail address"
    if not isinstance(record.get("balance"), int):
        return "its balance is not a whole number"
    return None
