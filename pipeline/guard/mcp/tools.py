"""The tools on offer. The checks' parameters are declared, and so validated, just as an action's are."""

import re

from pipeline.core.settings import NO_COMMAND, Action, Parameter, Settings
from pipeline.workspace.actions import declared_actions

ACTION = "action_"
_BASE = {"base": Parameter(description="Where the change starts. Default: the default branch.", optional=True)}
_CHECKS = {
    "scan": Action(
        NO_COMMAND,
        "Find tests that the working tree's change deleted, skipped or weakened. Quick.",
        parameters={**_BASE, "prove": Parameter("boolean", "Also run the old tests on the new code.", flag="true")},
    ),
    "verify": Action(
        NO_COMMAND, "Check that the locked checks are intact and pass, and that nothing else broke.", parameters=_BASE
    ),
    "mutate": Action(
        NO_COMMAND,
        "Find changed lines that the tests would let break.",
        parameters={
            **_BASE,
            "path": Parameter("path", "Mutate all of this file or folder, and not the change.", optional=True),
            "seconds": Parameter("integer", "End early after this long.", minimum=1, maximum=3600, optional=True),
        },
    ),
    "review": Action(
        NO_COMMAND, "Have the models that the policy allows review the change. It costs money.", parameters=_BASE
    ),
    "run_status": Action(
        NO_COMMAND,
        "The stage, findings and verdict of a planlock run.",
        parameters={"run": Parameter(description="Its id. Default: the latest.", optional=True)},
    ),
}


def tools_of(settings: Settings) -> dict[str, Action]:
    actions = declared_actions(settings).items()
    return _CHECKS | {ACTION + re.sub(r"[^A-Za-z0-9_-]", "_", name): action for name, action in actions}
