"""Records of one paper."""

from querist.client.calls.base import PAGE, SessionCalls
from querist.schemas.duplicates import Duplicates


class DuplicateCalls(SessionCalls):
    def duplicates(self) -> Duplicates:
        """Every paper that has several records, and every pair of documents that may be one."""
        found = Duplicates(**self._get("/duplicates", limit=PAGE))
        while found.next is not None:
            page = Duplicates(**self._get("/duplicates", limit=PAGE, after=found.next))
            found.joins += page.joins
            found.doubtful += page.doubtful
            found.next = page.next
        return found

    def join(self, one: str, other: str) -> None:
        """Makes two documents one paper, which is screened once."""
        self._post("/duplicates", ids=[one, other], same=True)

    def separate(self, one: str, other: str) -> None:
        """Undoes the join of two records, or says that a doubtful pair is two papers."""
        self._post("/duplicates", ids=[one, other], same=False)
