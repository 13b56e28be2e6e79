"""An encoder's files, in a folder or on the Hugging Face hub. Only those that it needs are downloaded."""

import hashlib
import json
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from querist.errors import MODEL_INSTALL, NotInstalled, Unavailable, needs

# Both libraries read these when they are imported, which this package does only after this module.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A read-only Hugging Face cache that is searched before the user's. The image keeps its encoders there.
BUNDLED = Path(sys.prefix, "share", "querist", "encoders")
SAFETENSORS = "model.safetensors"
ONNX_FILES = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
SETTINGS = ["config.json", "modules.json", "config_sentence_transformers.json", "sentence_bert_config.json"]
SMALL_FILES = [*SETTINGS, "tokenizer.json", "[0-9]_*/config.json", "[0-9]_Dense/model.safetensors"]


@dataclass(frozen=True)
class EncoderFiles:
    folder: Path
    weights: str  # SAFETENSORS or one of ONNX_FILES
    revision: str  # empty for a folder of the user's

    @classmethod
    def find(cls, source: str, revision: str = "", *, onnx_only: bool = False) -> Self:
        """Find or download the files. No `revision` means the latest; offline, the latest downloaded."""
        if Path(source).is_dir():
            return cls(Path(source), _weights(Path(source), _listed(Path(source)), onnx_only), "")
        from huggingface_hub import list_repo_files, snapshot_download

        for cache in (BUNDLED, None) if revision else ():
            with suppress(OSError):
                folder = Path(
                    snapshot_download(source, **_wanted(revision), cache_dir=cache, local_files_only=True)
                )
                return cls(folder, _weights(folder, _listed(folder), onnx_only), folder.name)
        folder = Path(snapshot_download(source, **_wanted(revision)))
        with suppress(OSError):  # the weights may be there from an earlier download
            return cls(folder, _weights(folder, _listed(folder), onnx_only), folder.name)
        weights = _weights(folder, list_repo_files(source, revision=folder.name), onnx_only)
        snapshot_download(source, revision=folder.name, allow_patterns=[f"{weights}[._]data*"])
        # This file comes last, because the download counts as complete once it is there.
        snapshot_download(source, revision=folder.name, allow_patterns=[weights])
        return cls(folder, weights, folder.name)

    def settings(self, file: str) -> Any:
        """A JSON file's content, or an empty dictionary if the model has no such file."""
        path = self.folder / file
        return json.loads(path.read_bytes()) if path.is_file() else {}

    @cached_property
    def digest(self) -> str:
        """Of every file that changes the encoder's vectors."""
        patterns = [*SMALL_FILES, self.weights, f"{self.weights}[._]data*"]
        paths = (path for pattern in patterns for path in sorted(self.folder.glob(pattern)))
        weights = self.folder / self.weights
        parts = (self.weights_digest if path == weights else _sha256(path) for path in paths)
        return hashlib.sha256(bytes.fromhex("".join(parts))).hexdigest()[:16]

    @cached_property
    def weights_digest(self) -> str:
        return _sha256(self.folder / self.weights)


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _wanted(revision: str) -> dict[str, Any]:
    return {"revision": revision or None, "allow_patterns": SMALL_FILES}


def _listed(folder: Path) -> list[str]:
    return [file for file in (SAFETENSORS, *ONNX_FILES, "tokenizer.json") if (folder / file).is_file()]


def _weights(folder: Path, files: Collection[str], onnx_only: bool) -> str:
    from querist.features.bert import can_build

    if "tokenizer.json" not in files:
        raise FileNotFoundError("it has no tokenizer.json")
    config = folder / "config.json"
    built = not onnx_only and config.is_file() and can_build(json.loads(config.read_bytes()))
    for file in (SAFETENSORS, *ONNX_FILES) if built else ONNX_FILES:
        if file in files:
            return file
    raise FileNotFoundError(
        f"it has neither model.onnx nor the {SAFETENSORS} of a BERT, RoBERTa, DistilBERT or MPNet model"
    )


@contextmanager
def loading(source: str) -> Iterator[None]:
    """Turns whatever the hub, the tokenizer or ONNX Runtime raise into an error that names the way out."""
    try:
        with needs(MODEL_INSTALL):
            yield
    except (Unavailable, NotInstalled):
        raise
    except Exception as error:
        raise Unavailable(
            f"The encoder {source!r} could not be loaded ({error}). Let the workers reach huggingface.co, "
            'name the folder of a sentence-transformers model in features {"name": "auto", "encoder": '
            'FOLDER}, or use features "terms".'
        ) from error
