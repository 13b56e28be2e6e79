"""The stated limits; docs/operations.md lists them."""

BODY_BYTES = 256 * 2**20  # an upload, also after gunzip
SMALL_BODY_BYTES = 32 * 2**20  # any other request
ARCHIVE_BYTES = 64 * 2**30  # a restore, also after gunzip; it is streamed
NESTING = 32  # levels of metadata
TEXT_CHARACTERS = 1_000_000
ID_CHARACTERS = 1_000
NAME_CHARACTERS = 200  # of a class or an annotator
NOTE_CHARACTERS = 2_000  # on a label or a skip
DOCUMENTS_PER_REQUEST = 250_000
VALUES_PER_REQUEST = 10_000_000  # cells of a table, or values in JSON
READ_BYTES = 768 * 2**20  # memory for reading an upload, besides twice its size
LABELS_PER_REQUEST = 100_000
QUERIES_PER_REQUEST = 10_000
PREDICTIONS_PER_REQUEST = 25_000
CLASSES = 1_000
GROUPS = 200
DENSE_DIMENSIONS = 16_384
SPARSE_DIMENSIONS = 2**22
VERSIONS = 20  # saved models of a session
EXCERPT_CHARACTERS = 300  # of a neighbour's text in an explanation
WAIT_SECONDS = 30
