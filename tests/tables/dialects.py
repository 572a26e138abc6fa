"""A random table, written in a random one of the ordinary dialects."""

import csv
import gzip
import io
import random
from typing import NamedTuple

import numpy as np

CLASSES = [
    ["setosa", "versicolor", "virginica"],
    ["bare soil", "cotton crop", "open water"],
    ["Délisse", "Pâte", "Crème"],
    ["soil, grey", "soil, red"],
    ["1", "2", "7"],
    ["B", "M"],
]
NAMES = ["band{}", "Band {}", "mean_{}", "size {} (mm)"]


class Written(NamedTuple):
    content: bytes
    X: np.ndarray
    labels: list
    label: str
    features: tuple


def random_file(seed):
    choose, rng = random.Random(seed), np.random.default_rng(seed)
    height, width = choose.choice([8, 30, 250]), choose.choice([1, 2, 4, 13, 60, 300])
    X = rng.normal(choose.choice([0, 50]), choose.choice([3, 400]), (height, width))
    X = X.round(choose.choice([0, 1, 2, 6])) + 0.0
    classes = choose.choice(CLASSES)
    labels = sorted((classes * height)[:height])
    if choose.random() < 0.5:
        choose.shuffle(labels)
    delimiter = choose.choice(",,;\t| ")
    mark = choose.choice(".,") if delimiter in ";\t" else "."
    name = choose.choice(NAMES)
    rows = [[name.format(j) for j in range(width)]]
    rows += [[f"{x:.10g}".replace(".", mark) for x in row] for row in X]
    place = choose.choice([0, width])
    for row, label in zip(rows, ["class", *labels], strict=True):
        row.insert(place, label)
    if choose.random() < 0.7:
        names = rows[0]
    else:
        rows, names = rows[1:], [str(j + 1) for j in range(width + 1)]
    content = _encode(_lines(rows, delimiter, choose), choose)
    return Written(content, X, labels, names[place], tuple(names[:place] + names[place + 1 :]))


def _lines(rows, delimiter, choose):
    quoting = choose.choice([csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    padding = choose.choice(["", "", "", " "]) if delimiter != "\t" else ""
    ending = choose.choice(["", "", "", delimiter])

    def cell(text):
        file = io.StringIO()
        csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator="").writerow([text])
        return file.getvalue()

    lines = [(delimiter + padding).join(map(cell, row)) + ending for row in rows]
    title = choose.choice([[], [], [], ["# Exported by the lab", ""]])
    return title + lines + choose.choice([[], [""], ["", ""]])


def _encode(lines, choose):
    text = choose.choice(["\n", "\n", "\r\n", "\r"]).join(lines)
    content = text.encode(choose.choice(["utf-8", "utf-8", "utf-8-sig", "cp1252", "utf-16"]))
    return gzip.compress(content) if choose.random() < 0.1 else content
