"""The task `querist.preview_llm`: label a few rows, to show the prompt, the answers and the cost.

The calls count against the budget. Their answers are kept, and become weak labels once `llm` is set.
"""

import secrets
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from querist.endpoints.server import host_of
from querist.errors import Conflict
from querist.features.arrays import generator
from querist.schemas.llm import LlmPreview, PreviewedAnswer, Tokens
from querist.sessions.settings import Llm
from querist.store.llm import Job
from querist_workers.context import Context
from querist_workers.llm.calls import Labelled, LanguageModel
from querist_workers.llm.planning import with_examples
from querist_workers.snapshot import Snapshot

ROWS = 10


def preview(context: Context, snapshot: Snapshot, llm: Llm) -> LlmPreview:
    """Of random rows, so that their tokens stand for the pool's."""
    model, state = LanguageModel(context, snapshot.session, snapshot.definition, llm), snapshot.state
    server, ledger = model.server(), model.ledger
    shuffled = generator(state.settings.seed, "preview").permutation(state.table.rows)
    jobs = with_examples(snapshot, list(islice(ledger.unsent(map(int, shuffled)), ROWS)))
    lease = context.store.lease(snapshot.session, "preview_llm", secrets.token_hex(8))
    refusals = set()

    def label(job: Job) -> Labelled | None:
        if (reservation := ledger.reserve(llm.budget, job.row, lease)) == "ok":
            return model.label(server, job, queued=False)
        refusals.add(reservation)
        return None

    if not lease.take():
        raise Conflict("Another preview of this session is under way. Try again in a moment.")
    try:
        with context.holding(lease, deadlines=10), ThreadPoolExecutor(llm.concurrency) as threads:
            results = {
                job.row: each for job, each in zip(jobs, threads.map(label, jobs), strict=True) if each
            }
    finally:
        lease.release()
    if not results:
        model.check(refusals.pop() if refusals else "sent")
        raise Conflict(f"Every document has been sent to {llm.endpoint!r} already.")

    documents = min(llm.budget, state.size - len(state.label_log.deleted))
    replies = [each.reply for each in results.values() if each.reply.prompt_tokens]
    tokens = None
    if replies:
        tokens = Tokens(
            prompt=documents * sum(each.prompt_tokens for each in replies) // len(replies),
            completion=documents * sum(each.completion_tokens for each in replies) // len(replies),
        )
    answers = [
        PreviewedAnswer(
            id=document["id"],
            text=document["text"],
            label=results[row].label,
            confidence=results[row].confidence,
            failure=results[row].outcome if results[row].label is None else None,
        )
        for row, document in context.store.documents(snapshot.session, list(results)).items()
    ]
    messages = next((each.messages for each in results.values() if each.messages), ())
    return LlmPreview(
        host=host_of(server.url), prompt=list(messages), answers=answers, documents=documents, tokens=tokens
    )
