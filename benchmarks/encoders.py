"""Our 8-bit graphs beside sentence-transformers, in vectors and in speed. docs/auto.md has the results.

python benchmarks/encoders.py DATA [MODEL ...] [--python PYTHON]

PYTHON has sentence-transformers. It may be another environment's, since Querist needs no PyTorch.
"""

import argparse
import json
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from querist.features.encoder import load_encoder
from querist.features.encoder_choice import ENGLISH, MULTILINGUAL, QUICK, choose_encoders
from querist.features.encoder_spec import PASSAGE, POOLED, EncoderSpec
from querist.features.matrix import unit
from replication.corpora import records
from saving import row

REFERENCE = """
import json, sys, time, torch
from sentence_transformers import SentenceTransformer
torch.set_num_threads(1)
name, prefix, texts = json.load(sys.stdin)
model = SentenceTransformer(name, device="cpu")
model.encode(texts[:8])
started = time.process_time()
vectors = model.encode(texts, prompt=prefix, normalize_embeddings=True)
json.dump([vectors.tolist(), time.process_time() - started], sys.stdout)
"""


def compare(model: str, texts: list[str], python: str) -> None:
    """On the texts that fit one passage, of which both read the same tokens."""
    spec = EncoderSpec.parse(choose_encoders(texts, len(texts), named=[model])[0])
    encoder = load_encoder(str(replace(spec, views=(POOLED,), tokens=PASSAGE)))
    texts = [text for text in texts if len(encoder.passages(text)[0]) < PASSAGE - 8]
    started = time.process_time()
    ours = unit(encoder.encode(texts).astype(np.float32))
    seconds = time.process_time() - started
    request = json.dumps([model, spec.prefix, texts]).encode()
    reply = subprocess.run([python, "-c", REFERENCE], input=request, stdout=subprocess.PIPE, check=True)
    theirs, their_seconds = json.loads(reply.stdout)
    cosines = (ours * theirs).sum(axis=1)
    rates = (f"{len(texts) / each:.0f}" for each in (seconds, their_seconds))
    row(model, [f"{cosines.mean():.4f}", f"{cosines.min():.4f}", *rates])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=[QUICK, ENGLISH, MULTILINGUAL])
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    english = (records(options.data / "tasks", task)[:100] for task in ("agnews", "banking77", "mr"))
    texts = [each["text"] for some in english for each in some]
    texts += [each["text"][:150] for each in records(options.data / "raw", "gnad_de")[:100]]
    row("Model", ["mean cosine", "least", "our texts a second", "theirs"])
    for model in options.models:
        compare(model, texts, options.python)


if __name__ == "__main__":
    main()
