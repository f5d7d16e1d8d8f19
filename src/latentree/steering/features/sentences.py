"""Sentence embeddings from an ONNX model, in a folder or on the Hugging Face Hub."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from latentree.arrays import Floats
from latentree.errors import InputError

MAX_TOKENS = 256  # the rest of a text is not read: time grows with the square of its length
BATCH = 32  # texts; bounds the memory
MODEL_FILES = ("onnx/model.onnx", "model.onnx")
_INPUTS = {"input_ids": "ids", "attention_mask": "attention_mask", "token_type_ids": "type_ids"}


@cache
def _load(model: str) -> tuple[Any, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read on import
    try:
        import huggingface_hub
        import onnxruntime
        import tokenizers
    except ImportError as error:
        raise InputError(
            'A text model needs the "text" extra. In a clone of latentree: pip install ".[text]"'
        ) from error
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # the same numbers on any number of cores
    try:
        folder = Path(model)
        if not folder.is_dir():
            wanted = ["tokenizer.json", *MODEL_FILES]
            folder = Path(huggingface_hub.snapshot_download(model, allow_patterns=wanted))
        weights = next(
            (folder / n for n in MODEL_FILES if (folder / n).exists()), folder / MODEL_FILES[0]
        )
        tokenizer = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
    except Exception as error:  # tokenizers and onnxruntime raise nothing narrower
        raise InputError(
            f"Cannot load the text model {model!r}: {str(error).strip().splitlines()[0]} Give a "
            "folder or Hub name with tokenizer.json and onnx/model.onnx, such as "
            "Xenova/all-MiniLM-L6-v2."
        ) from error
    tokenizer.truncation = tokenizers.Truncation(MAX_TOKENS)
    tokenizer.padding = tokenizers.Padding()
    return tokenizer.compile(), session


def embed(model: str, texts: list[str]) -> Floats:
    """The mean of each text's token vectors."""
    tokenizer, session = _load(model)
    order = np.argsort([len(text) for text in texts], kind="stable")  # batches need little padding
    parts = []
    for start in range(0, len(texts), BATCH):
        batch = tokenizer.encode_batch([texts[i] for i in order[start : start + BATCH]])
        given = {
            name: np.array([getattr(encoding, field) for encoding in batch], np.int64)
            for name, field in _INPUTS.items()
        }
        tokens = session.run(None, {put.name: given[put.name] for put in session.get_inputs()})[0]
        mask = given["attention_mask"][:, :, None]
        parts.append((tokens * mask).sum(axis=1) / mask.sum(axis=1))
    vectors: Floats = np.vstack(parts)[np.argsort(order)]
    return vectors
