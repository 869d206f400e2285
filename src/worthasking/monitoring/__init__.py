"""Looking back over saved inquiries: is a task still right, what can it learn, and what would a change have altered?

`logs` reads saved inquiries and finds their task, and `cases` lays each one's answers over that task. `dirichlet`
estimates the priors and error rates that would explain them, and `claims` counts what turned out to be wrong.

- `health` reports `alarms` where the task fits too badly, with the `metrics` of the log.
- `learning` stores the estimates as counts, and applies them to a task. A gate gets the profile that `tuning` fits,
  as it does from an audit.
- `replay` tries the saved answers on a changed task, and `trace` tells one inquiry step by step.
"""

from worthasking.monitoring.alarms import Alarm
from worthasking.monitoring.health import Health, health
from worthasking.monitoring.learning import Learned
from worthasking.monitoring.replay import Replay, Replays, replay

__all__ = ["Alarm", "Health", "Learned", "Replay", "Replays", "health", "replay"]
