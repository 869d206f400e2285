"""Looking back over saved inquiries: replay, learning and health."""

from worthasking.monitoring.checkup import Health, health
from worthasking.monitoring.diagnosis import Alarm
from worthasking.monitoring.learning import Learned
from worthasking.monitoring.replays import Replay, Replays, replay

__all__ = ["Alarm", "Health", "Learned", "Replay", "Replays", "health", "replay"]
