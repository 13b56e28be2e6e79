"""sentence-transformers with a logistic regression. It needs only those two, so any environment can run it.

Reads {train, test}, lists of {text, label}, from standard input. Prints its seconds and accuracy on `test`.
"""

import json
import sys
import time

from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegressionCV

given = json.load(sys.stdin)
(train, labels), (test, truth) = (
    [[each[field] for each in given[part]] for field in ("text", "label")] for part in ("train", "test")
)
encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
model = LogisticRegressionCV(max_iter=1000).fit(encoder.encode(train), labels)
started, used = time.perf_counter(), time.process_time()
accuracy = model.score(encoder.encode(test), truth)
print(json.dumps([time.perf_counter() - started, time.process_time() - used, accuracy]))
