"""A round worker's sessions. Each has a thread of its own for as long as it stays warm."""

from concurrent.futures import ThreadPoolExecutor

from querist_workers.attendant import Attendant
from querist_workers.context import Context
from querist_workers.turns import Turns

MOST_SESSIONS = 64


class Rounds:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._attendants: set[Attendant] = set()
        self._turns = Turns()
        self._aside = ThreadPoolExecutor(4, "aside")  # for questions, which must not hold up a round

    def work(self, session: str) -> None:
        attendant = Attendant(self.context, session, self._turns, self._aside)
        self._attendants.add(attendant)
        try:
            attendant.attend()
        finally:
            self._attendants.discard(attendant)

    def keep(self, _beat: int) -> None:
        """Renews the leases, and lets go of the longest idle sessions that do not fit the budget."""
        attendants = sorted(self._attendants.copy(), key=lambda each: each.last_used, reverse=True)
        room = self.context.settings.warm_megabytes * 2**20
        for rank, attendant in enumerate(attendants):
            room -= attendant.nbytes
            if rank and (room < 0 or rank >= MOST_SESSIONS):
                attendant.dismissed = True
        self.context.fleet.renew([attendant.ownership.lease for attendant in attendants])
