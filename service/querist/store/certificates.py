"""A session's certificate: a line with the number drawn so far and its classes, then its arrays."""

from querist.engine.definition import Definition
from querist.features.arrays import pack, unpack
from querist.quality.table.certificate import Certificate
from querist.sessions.documents import digest
from querist.store.layout import Keys
from querist.store.lease import Lease, LeaseLost
from querist.store.worker_store import WorkerStore

LONGEST_LINE = 128  # bytes
GIVEN_UP = b"none"  # in place of the classes


def save(lease: Lease, definition: Definition, attempts: int, certificate: Certificate | None) -> None:
    """Without a certificate, only the count stays: it says how much of the risk is spent."""
    classes, arrays = (_classes(definition), pack(certificate.arrays())) if certificate else (GIVEN_UP, b"")
    if not lease.script("certify", lease.keys, lease.token, b"%d %b\n%b" % (attempts, classes, arrays)):
        raise LeaseLost


def load(
    store: WorkerStore, session: str, definition: Definition, known: Certificate | None
) -> tuple[int, Certificate | None]:
    """The number drawn so far, and the last unless it was given up or the classes have changed since."""
    key = Keys(session).certificate
    line = (store.redis.getrange(key, 0, LONGEST_LINE) or b"0 " + GIVEN_UP).partition(b"\n")[0]
    attempts, classes = line.split()
    if classes != _classes(definition):
        return int(attempts), None
    if not known or known.attempt != int(attempts):
        known = Certificate.load(unpack(store.redis.getrange(key, len(line) + 1, -1)))
    return int(attempts), known


def _classes(definition: Definition) -> bytes:
    """Equal while classes are only renamed or described."""
    return digest(repr((definition.keys, sorted(definition.merged.items()))).encode()).encode()
