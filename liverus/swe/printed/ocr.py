"""Recognising one line of print, with the PP-OCR model that the rapidocr package ships.

Only the model is used. rapidocr's own pipeline would first search the whole screen with a second network, and
import OpenCV and a downloader.
"""

import importlib.metadata
import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from liverus import extras
from liverus.core.errors import LiverusError, Reason

REQUIREMENTS = ("rapidocr>=3.10,<3.11", "onnxruntime>=1.20")
MODEL = "rapidocr/models/PP-OCRv6_rec_small.onnx"
INPUT_HEIGHT = 48  # Pixels, fixed by the model.
# Time grows with the width, so print is narrowed to what the model still reads surely.
TEXT_HEIGHT, TEXT_WIDTH_PER_HEIGHT, MARGIN = 30, 22, 8
SIGNS = "\N{GREATER-THAN OR EQUAL TO}\N{PLUS-MINUS SIGN}\N{MIDDLE DOT}"
# A zero with a dot or a stroke in it is taken for a theta or a Danish O.
ZEROS = "\u0398\u03b8\u00d8\u00f8"


def available() -> bool:
    """Searching the import path for every screen would take as long as finding its twin."""
    loaded = _model.cache_info().currsize > 0
    return loaded or (extras.available("rapidocr") and extras.available("onnxruntime"))


def recognise(strokes: np.ndarray) -> tuple[str, float]:
    """The text in a tight picture of bright print on black, and its least sure character's probability."""
    session, classes, characters = _model()
    height, width = strokes.shape
    size = max(round(width * TEXT_WIDTH_PER_HEIGHT / height), 4), TEXT_HEIGHT
    levels = np.asarray(Image.fromarray(strokes).resize(size, Image.Resampling.BICUBIC), np.float32)
    above = (INPUT_HEIGHT - TEXT_HEIGHT) // 2
    line = np.pad(levels / max(levels.max(), 1), ((above, above), (MARGIN, MARGIN)))
    batch = np.broadcast_to(1 - 2 * line, (1, 3, *line.shape)).copy()
    steps = session.run(None, {"x": batch})[0][0][:, classes]
    steps /= steps.sum(axis=1, keepdims=True)
    best = steps.argmax(axis=1)
    # Connectionist temporal classification: a run of one class is one character, and class 0 is none.
    starts = np.flatnonzero(np.diff(best, prepend=-1))
    runs = zip(best[starts], np.maximum.reduceat(steps.max(axis=1), starts), strict=True)
    read = [(characters[index], float(sure)) for index, sure in runs if index]
    text = "".join(character for character, _ in read).strip()
    return text, min((sure for character, sure in read if character != " "), default=0.0)


@cache
def _model() -> tuple[Any, np.ndarray, list[str]]:
    """The session, and the model's classes that scanners print, with their characters."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read at import. Otherwise it writes into the user's home.
    try:
        import onnxruntime as runtime

        model = Path(str(importlib.metadata.distribution("rapidocr").locate_file(MODEL))).resolve(strict=True)
    except (ImportError, OSError):
        remedy = f"install {' and '.join(REQUIREMENTS)} again"
        cause = "The text recogniser does not load"
        raise LiverusError(Reason("broken_ocr", cause, f"{remedy}, or add --ignore-print", remedy)) from None
    runtime.disable_telemetry_events()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1  # Cores are shared out by process.
    session = runtime.InferenceSession(str(model), options, providers=["CPUExecutionProvider"])
    known = ["", *session.get_modelmeta().custom_metadata_map["character"].splitlines(), " "]
    classes = [
        index for index, character in enumerate(known) if character.isascii() or character in SIGNS + ZEROS
    ]
    return session, np.array(classes), ["0" if known[i] in list(ZEROS) else known[i] for i in classes]
