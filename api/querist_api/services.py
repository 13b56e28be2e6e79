"""What the routes work with, wired once."""

from dataclasses import dataclass, field
from typing import Self

from querist.runtime.metrics import Recorder
from querist.runtime.settings import Settings
from querist.store.notifications import Notifications
from querist.store.store import Store
from querist_api.tasks import Tasks


@dataclass
class Services:
    settings: Settings
    store: Store
    notifications: Notifications
    tasks: Tasks
    recorder: Recorder = field(default_factory=Recorder)
    long_polls: int = 0  # open now
    draining: bool = False

    @classmethod
    def connect(cls, settings: Settings) -> Self:
        store = Store(settings.redis())
        notifications = Notifications(store)
        return cls(settings, store, notifications, Tasks(settings.redis(), store, notifications))
