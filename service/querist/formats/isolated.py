"""Reading a file in a process of its own, where it can neither hold the caller's GIL nor take all memory.

The readers count as they go, but a library may unpack a whole sheet or column before they see any of it.
"""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from querist.errors import Invalid, QueristError, TooLarge
from querist.formats.records import USE_CHUNKS

T = TypeVar("T")
CPU_SECONDS = 180  # several times what the largest upload needs
_OUT_OF_MEMORY = 3  # an exit status
_FRUGAL = {"OPENBLAS_NUM_THREADS": "1", "ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1"}


def call(memory_bytes: int, function: Callable[..., T], *arguments: Any) -> T:
    """Blocks until the function returns or raises. Only this program's own objects are pickled."""
    command = [sys.executable, "-P", "-m", __name__, str(memory_bytes)]
    pipe = subprocess.PIPE
    # Libraries quote the file in their warnings, so nothing of theirs reaches the log.
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=os.environ | _FRUGAL
    ) as child:
        assert child.stdin and child.stdout
        with suppress(BrokenPipeError), child.stdin:
            pickle.dump((function, arguments), child.stdin)
        try:
            result: T | Exception = pickle.load(child.stdout)
        except (EOFError, pickle.UnpicklingError):
            if child.wait() in (_OUT_OF_MEMORY, -signal.SIGABRT, -signal.SIGKILL, -signal.SIGXCPU):
                raise TooLarge(
                    f"the file takes more than {memory_bytes:,} bytes of memory or {CPU_SECONDS} seconds "
                    f"to read. {USE_CHUNKS}"
                ) from None
            if child.returncode == -signal.SIGSEGV:
                raise Invalid("the file is damaged, and crashed its reader; save it again") from None
            raise RuntimeError(
                f"The process that reads files ended with status {child.returncode}."
            ) from None
    if isinstance(result, Exception):
        raise result
    return result


def _serve(memory_bytes: int) -> None:
    import gc
    import resource
    import traceback

    for limit, most in (
        (resource.RLIMIT_DATA, memory_bytes),
        (resource.RLIMIT_CPU, CPU_SECONDS),
        (resource.RLIMIT_CORE, 0),
    ):
        with suppress(ValueError):  # a lower limit holds already
            resource.setrlimit(limit, (most, most))
    gc.disable()  # looking for cycles would take a third of the time, and the process ends soon
    out, sys.stdout = sys.stdout.buffer, sys.stderr
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            result = function(*arguments)
        except MemoryError:
            raise
        except QueristError as error:
            result = error
        except Exception as error:  # its message might quote the file
            result = RuntimeError(
                f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__))}"
            )
        pickler = pickle.Pickler(out)
        pickler.fast = True  # keeps no table of what it has written
        pickler.dump(result)
        out.flush()
    except MemoryError:
        os._exit(_OUT_OF_MEMORY)
    os._exit(0)  # freeing millions of objects one by one takes long


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
