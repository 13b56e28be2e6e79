"""Where everything lives in Redis. The Lua scripts get the same names, in capitals."""

FORMAT = "querist:format"
SESSIONS = "querist:sessions"  # set of ids
DIRTY = "querist:dirty"  # sessions that need a round
UNPREPARED = "querist:unprepared"  # sessions that need bulk work
UNASSESSED = "querist:unassessed"  # sessions by the time when their quality is next assessed
LINKED = "querist:label-studio"  # sessions that sync with Label Studio, by the time of their next poll
ASKING = "querist:llm"  # sessions that have the setting `llm`
ENDPOINTS = "querist:endpoints"  # name -> its address, model and encrypted key
ENDPOINT_PAUSES = "querist:endpoints:pauses"  # name -> until when it has asked not to be called
API_KEYS = "querist:keys"  # hash of a key -> its permissions
SIGN_IN = "querist:sign-in:"  # + hash of a token
WORKERS = "querist:workers"  # "queue:name" by time of last heartbeat
METRICS = "querist:metrics"
REWRITE_DUE = "querist:rewrite-due"  # deletions whose text is still in the append-only file
REWRITE_ATTEMPT = "querist:rewrite-attempt"  # the rewrite last asked for, and the deletions that it covers
WRITES_REFUSED = "querist:writes-refused"  # why scripts that add data are refused for now; it expires
BATCHES = "querist:batches"  # sessions with a committed batch that is not fully applied
DOWNLOADS = "querist:downloads:"  # + a token: the pieces of a file that a task made; it expires
DOWNLOAD_PROGRESS = "querist:download-progress:"  # + "session:id": how far it has come; it expires
ROUNDS_QUEUE = "querist:queue:rounds"  # Celery's; each round worker also has this + ":" + its name
BULK_QUEUE = "querist:queue:bulk"
ENDPOINT_QUEUE = "querist:queue:endpoints"  # tasks that wait on one, in threads of the round workers
QUEUES = {"rounds": ROUNDS_QUEUE, "bulk": BULK_QUEUE}
CHANGES = "querist:changes"  # channel: the id of a session that may have something new to serve


class Keys:
    """A session's keys. Pool documents have rows from 0 up, test documents from -1 down."""

    def __init__(self, session: str) -> None:
        self.prefix = prefix = f"querist:{{{session}}}:"
        # The user's data, and the pool state that changes in the same scripts
        self.session = prefix + "session"  # definition, version, counters
        self.documents = prefix + "documents"  # row -> {id, text, metadata, vector, duplicates?}
        self.ids = prefix + "ids"  # id -> "row digest"
        self.log = prefix + "log"  # events, as `records.Entry` describes them
        self.served = prefix + "served"  # row -> reason, until it is answered and the log holds that
        self.votes = prefix + "votes"  # row -> its own events, with their notes
        self.open = prefix + "open"  # unlabelled rows in random order; skipped ones score 1 or more
        self.voted = prefix + "voted"  # rows with people's votes alone, by how many, then by the last answer
        self.caught_up = prefix + "caught-up"  # how far into `voted` and `open` an annotator has answered all
        self.leases = prefix + "leases"  # rows by expiry
        self.held = prefix + "held"  # "annotator hash:serial:row", in lexical order
        self.leased = prefix + "leased"  # bitmap of the rows in `leases`, which a round reads whole
        self.holders = prefix + "holders"  # row -> its entry in `held`
        self.once = prefix + "once"  # idempotency key -> hash of its request
        self.once_order = prefix + "once-order"  # those keys by time
        self.batch = prefix + "batch"  # the large write in progress: its token, script, header and state
        self.batch_parts = prefix + "batch:parts"  # its parts that are not applied yet
        self.layouts = prefix + "layouts"  # which columns each kind of file had, and which were used
        self.files = prefix + "files"  # a file's checksum -> its name
        self.blanks = prefix + "blanks"  # "checksum:position" -> a file's row without text
        self.lines = prefix + "lines"  # row -> how many rows of the table it stands for, if several
        self.models = prefix + "models"  # saved version -> its record
        self.model_parts = prefix + "models:parts"  # + ":" + a version: its bytes, as a list of pieces
        self.kept = prefix + "kept"  # bitmap of the rows that `keep` added
        self.certificate = prefix + "certificate"  # of `finish`: the frozen labels and their sample
        self.label_studio = prefix + "label-studio"  # the link to a project, with its token
        self.label_studio_tasks = prefix + "label-studio:tasks"  # task id -> what was taken over from it
        self.llm = prefix + "llm"  # "endpoint:name of a count" -> documents, calls, tokens, failures
        self.llm_sent = prefix + "llm:sent"  # "endpoint:row" -> "labelled", or why not
        self.llm_answers = prefix + "llm:answers"  # "endpoint:[row, class keys, confidence]", until logged
        # Derived: rebuilt if lost
        self.ranking = prefix + "derived:ranking"  # the last round's queries, and the worker that ran it
        self.epoch = prefix + "derived:epoch"  # the space in use and blocks of feature rows
        self.staging = prefix + "derived:staging"  # the next epoch, while it is built
        self.embeddings = prefix + "derived:embeddings"  # digest of a text -> 8-bit vector; "encoder"
        self.listed = prefix + "derived:listed"  # rows that the review has shown, until they are answered
        self.served_at = prefix + "derived:served-at"  # row -> the log's length when it was last served anew
        self.texts = prefix + "derived:texts"  # block of rows -> checksums, to find documents by text
        self.quality = prefix + "derived:quality"  # "latest", and the learning curve by log length
        self.trouble = prefix + "derived:trouble"  # errors and failed attempts, by kind of work
        self.work_leases = prefix + "derived:work-leases"  # kind of work -> {token, expires, queue}
        self.history = prefix + "derived:history"  # "log length:labels" -> that round's model; "basis"
        self.progress = prefix + "derived:progress"  # documents that the bulk work has got through
        self.signatures = prefix + "derived:signatures"  # for search: block after block of pool rows
        self.signature_ends = prefix + "derived:signature-ends"  # where each block ends in that string
        self.drift = prefix + "derived:drift"  # "hour:name of a count" -> predictions
        self.llm_plan = prefix + "derived:llm:plan"  # what the queue was chosen from, or why it is empty
        self.llm_queue = prefix + "derived:llm:queue"  # the next rows to send, each with its examples
        self.llm_calls = prefix + "derived:llm:calls"  # "endpoint:row" in flight -> the caller's lease
        self.groups = prefix + "derived:groups"  # a grouping's id -> each row's group, in 16 bits
        self.groups_order = prefix + "derived:groups-order"  # those ids by time
        self.demand = prefix + "derived:demand"  # the largest recent batch

    def all(self) -> list[str]:
        return [key for name, key in vars(self).items() if name != "prefix"]
