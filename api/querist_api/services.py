"""What the routes work with, wired once."""

from dataclasses import dataclass, field
from functools import partial
from typing import Self

from querist.runtime.metrics import Recorder
from querist.runtime.settings import Settings
from querist.store.signals import Signals
from querist.store.store import Store
from querist_workers.app import dispatch, make_app


@dataclass
class Services:
    settings: Settings
    store: Store
    signals: Signals
    recorder: Recorder = field(default_factory=Recorder)
    long_polls: int = 0  # open now
    draining: bool = False

    @classmethod
    def connect(cls, settings: Settings) -> Self:
        store = Store(settings.redis(), partial(dispatch, make_app(settings.redis())))
        return cls(settings, store, Signals(store))
