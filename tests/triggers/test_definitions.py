"""A trigger's key takes effect or is refused on loading."""

import pytest

from stanchion.flow.problems import FlowError

HOOK = "type: Webhook, key: k"


@pytest.mark.parametrize(
    ("trigger", "cause"),
    [
        ("type: Schedule, cron: '61 * * * *'", "not a cron expression"),
        ("type: Schedule, cron: '* * * * * *'", "needs 5 fields"),
        ("type: Schedule, cron: '* * * * *', withSeconds: true", "needs 6 fields"),
        ("type: Schedule, cron: '@daily', timezone: Mars/Olympus", "not a time zone"),
        (
            "type: Schedule, cron: '@daily', conditions: [{type: ExecutionStatus, in: [FAILED]}]",
            "follows none",
        ),
        ("type: Schedule, cron: '@daily', conditions: [{type: TimeBetween, after: noon}]", "TimeBetween"),
        (
            HOOK + ", conditions: [{type: Not, conditions: [{type: ExecutionFlow, flowId: a}]}]",
            "follows none",
        ),
        (HOOK + ", retry: true", "no retry"),
        (HOOK + ", stopAfter: [FAILED]", "only a Schedule can stop"),
        (HOOK + ", allowConcurrent: false", "concurrency"),
        (HOOK + ", returnOutputs: true", "needs 'wait: true'"),
        (HOOK + ", dedupeKey: same", "every delivery but the first"),
        (HOOK + ", schema: {type: thing}", "not a JSON Schema"),
        (HOOK + ", signature: {secret: s}", "'preset' or a 'header'"),
        (HOOK + ", signature: {secret: s, preset: github, header: X}", "settles 'header'"),
        (HOOK + ", signature: {secret: s, preset: github, tolerance: 5m}", "covers no time"),
        (
            HOOK + ", signature: {secret: s, header: X, timestampHeader: T, signedText: '{body}'}",
            "{timestamp}",
        ),
        ("type: Flow, allowConcurrent: false", "concurrency"),
        ("type: Flow, states: []", "never fire"),
        ("type: Flow, states: [CREATED]", "stays in CREATED"),
        ("type: Schedule, cron: '@daily', stopAfter: [PAUSED]", "ends as PAUSED"),
        (
            "type: Flow, preconditions: {id: p, flows: [{namespace: a}], timeWindow: {endTime: '09:00'}}",
            "no 'endTime'",
        ),
        ("type: Flow, preconditions: {id: p}", "needs 'flows' or 'where'"),
        (
            "type: Flow, preconditions: {id: p, flows: [{namespace: a}], timeWindow: {startTime: x}}",
            "time of day",
        ),
        (
            "type: Flow, preconditions: {id: p, where: [{id: w, filters: [{field: STATE, type: REGEX, value: (}]}]}",
            "regular expression",
        ),
        ("type: ErrorTrigger, stopAfter: [FAILED]", "only a Schedule can stop"),
    ],
)
def test_refused(load, trigger, cause):
    with pytest.raises(FlowError) as refusal:
        load(f"triggers: [{{id: t, {trigger}}}]\ntasks: [{{id: a, type: Log, message: x}}]")
    assert cause in str(refusal.value)
