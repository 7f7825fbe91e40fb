"""What would happen if these tasks failed."""

from typing import Any

from stanchion.core.plan import Node
from stanchion.flow.waits import Waiting
from stanchion.rehearsal.cast import lineage
from stanchion.rehearsal.guessing import Steering
from stanchion.rehearsal.policies import policies
from stanchion.rehearsal.result import Rehearsal
from stanchion.rehearsal.script import Scenario
from stanchion.rehearsal.stage import Stage
from stanchion.rehearsal.timeline import timeline
from stanchion.settings import Settings


def _unreached(rehearsal: Rehearsal, scenario: Scenario) -> list[Node]:
    reached = {call.node for call in rehearsal.attempts} | {
        run.node for _, run in rehearsal.runs() if run.wait
    }
    return [node for node in map(rehearsal.cast.node, scenario.script or ()) if node not in reached]


async def explain(stage: Stage, scenario: Scenario, steer: bool = False) -> Rehearsal:
    """Nobody answers a wait, unless a scripted task lies behind it. With `steer`, conditions give way too."""
    rehearsal = await stage.play(scenario)
    unreached = _unreached(rehearsal, scenario)
    ways = [Steering()] * any(isinstance(run.node.task, Waiting) for _, run in rehearsal.runs())
    if steer:
        ways.append(Steering([each for node in unreached for each in lineage(node)]))
    for steering in ways:
        if unreached:
            further = await stage.play(scenario, steering=steering, answers_waits=True)
            if len(left := _unreached(further, scenario)) < len(unreached):
                if steering.towards:
                    further.note(unreached[0], "is reached by taking the conditions on its way as met")
                rehearsal, unreached = further, left
    for node in unreached:
        rehearsal.note(node, "is never reached, so it does not get to fail")
    return rehearsal


def document(rehearsal: Rehearsal, settings: Settings) -> dict[str, Any]:
    """The execution's document, with what only a rehearsal has."""
    return rehearsal.execution.document() | {
        # It is not stored, so no command could act on it.
        "id": "",
        "nextSteps": [],
        "elapsedSeconds": rehearsal.elapsed_seconds,
        "timeline": timeline(rehearsal),
        "notes": rehearsal.notes,
        "policies": policies(rehearsal.cast.main, settings),
    }
