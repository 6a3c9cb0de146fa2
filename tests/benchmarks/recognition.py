"""What each order adds to recognition, and what uneven light takes: python -m tests.benchmarks.recognition.

It needs COMPFEAT_DATA, for the scene classes and their scorer. The recipe was chosen on the even-numbered images.
"""

import os
import runpy
from pathlib import Path

import numpy as np
from PIL import Image

import compfeat_core as compfeat

DATA = Path(os.environ["COMPFEAT_DATA"])
SCORER = runpy.run_path(str(DATA / "tools" / "recognition.py"))


def shaded(path):
    gray = np.asarray(Image.open(path).convert("L"))
    return np.rint(gray * np.linspace(1, 0.35, gray.shape[1])).astype(np.uint8)


def report(name, features, groups, *tests):
    def accuracy(*parts):
        return f"{SCORER['accuracy'](*({'features': x, 'groups': y} for x, y in parts)):.1%}"

    halves = (accuracy((features[::2], groups[::2]), (test, groups[1::2])) for test in (features[1::2], *tests))
    print(f"{name}, {features.shape[1]:,} columns: {accuracy((features, groups))}; odd half", *halves, flush=True)


def order_of(column):
    return sum(word != "." for word in column.split(" scale")[0].replace("/", " ").split()[1:])


if __name__ == "__main__":
    run = compfeat.learn(DATA / "data" / "scene-classes", kind="recognition")
    matrix = compfeat.feature_matrix(run)
    groups, orders = np.array(matrix.groups), np.array([order_of(column) for column in matrix.columns])
    uneven = compfeat.feature_matrix(run, [shaded(path) for path in run.corpus.paths[1::2]]).features
    report("arrangements, and in uneven light", matrix.features, groups, uneven)
    for order in (1, 2, 3):
        report(f"up to order {order}", matrix.features[:, orders <= order], groups)
    report("census", np.array([SCORER["census"](path) for path in run.corpus.paths]), groups)
    report("kept compositions", compfeat.feature_matrix(run, features_from="compositions").features, groups)
