"""Word spotting, beside a rigid template: python -m tests.benchmarks.finding PAGES WORDS.csv SEED [QUERIES]

PAGES is a folder or a saved experiment. WORDS.csv has the columns image, left, top, width, height and text.
"""

import random
import sys
import time
from collections import Counter
from functools import partial
from unittest.mock import patch

import numpy as np

import compfeat_core as compfeat
from compfeat_core.images.boxes import from_source, to_source
from compfeat_core.images.originals import read_gray
from compfeat_core.io.tables import read_table
from compfeat_core.runtime.job import serial_blas
from compfeat_core.storage.experiments import is_experiment
from compfeat_core.tasks.find import template
from compfeat_core.tasks.find.boxes import COLUMNS
from compfeat_core.tasks.find.index import build_index, cell_for
from compfeat_core.tasks.find.result import Hit
from compfeat_core.tasks.find.search import search
from tests.find.planted import overlap
from tests.making import JOB

RANKS, MIN_OVERLAP, MARKED = 100, 0.25, 10


def average_precision(hits, others):
    others, wanted, precisions = list(others), min(len(others), RANKS), []
    for rank, hit in enumerate(hits[:RANKS], 1):
        if word := next((word for word in others if overlap(hit, word) >= MIN_OVERLAP), None):
            others.remove(word)
            precisions.append((len(precisions) + 1) / rank)
    return sum(precisions) / wanted if wanted else np.nan


@serial_blas()
def main(pages, table, seed, count=100):
    run = compfeat.load(pages).run if is_experiment(pages) else compfeat.learn(pages, "images", kind="handwriting")
    corpus, rows = run.corpus, read_table(table, (*COLUMNS, "text"))
    words = [((row["image"], *(int(row[key]) for key in COLUMNS[1:])), row["text"]) for row in rows]
    counts = Counter(text for _, text in words)
    chosen = random.Random(int(seed)).sample([w for w in words if len(w[1]) >= 4 and counts[w[1]] >= 3], 100)
    queries = [(box, [b for b, t in words if t == text and b != box]) for box, text in chosen[: int(count)]]

    def place(name, left, top, width, height):
        image = corpus.names.index(name)
        return image, from_source(corpus, image, np.array([top, left, height, width]))

    def hits_of(index, box, right=(), wrong=()):
        marks = ([place(*hit[1:6]) for hit in each] for each in (right, wrong))
        images, boxes, scores = search(index, place(*box), *marks, 120, JOB)
        found = zip(images, to_source(corpus, images, boxes).tolist(), scores, strict=True)
        return [Hit(0, corpus.names[i], left, top, width, height, s) for i, (top, left, height, width), s in found]

    def measure(name, build):
        began = time.process_time()
        index, lists, times = build(), [], [time.process_time()]
        for box, _ in queries:
            lists.append(hits_of(index, box))
            times.append(time.process_time())
        mean = np.mean([average_precision(hits, others) for hits, (_, others) in zip(lists, queries, strict=True)])
        each = np.diff(times)
        print(
            f"{name}: {mean:.3f}; index {times[0] - began:.1f} s, query {each.mean():.2f} s, at most {each.max():.2f}"
        )
        return index, lists

    read = partial(read_gray, corpus, settings=run.image_settings)
    cell = cell_for(corpus, corpus.shapes.prod(axis=1).sum())
    index, lists = measure("deformable", lambda: build_index(read, len(corpus), cell, JOB))
    scores = []
    for hits, (box, others) in zip(lists, queries, strict=True):
        right = [hit for hit in hits[:MARKED] if any(overlap(hit, word) >= MIN_OVERLAP for word in others)]
        rest = [word for word in others if all(overlap(hit, word) < MIN_OVERLAP for hit in right)]
        if rest:
            refined = hits_of(index, box, right, [hit for hit in hits[:MARKED] if hit not in right])
            scores.append([average_precision(each, rest) for each in (hits[MARKED:], refined)])
    print(f"the rest, before and after marking {MARKED}: {np.mean(scores, axis=0).round(3)}, on {len(scores)} queries")
    with patch.object(template, "PART", (10**6, 10**6)):
        measure("rigid, as a control", lambda: index)


if __name__ == "__main__":
    main(*sys.argv[1:])
