"""Remake and print the tables of compositions.md: python -m docs.remake_compositions DATA_FOLDER"""

import argparse
import shutil
import subprocess
from pathlib import Path

import numpy as np
from scipy.ndimage import median_filter

import compfeat_core as compfeat
from docs.remake_thesis import Rows, save_table

PAGE = "compositions.md"
FLIP_RATE = 0.1
MAX_CLEANED = 5


def jbig_bits(pixels: np.ndarray) -> int:
    height, width = pixels.shape
    pbm = f"P4\n{width} {height}\n".encode() + np.packbits(pixels == 0, axis=1).tobytes()
    return 8 * len(subprocess.run(["pbmtojbg", "-q"], input=pbm, capture_output=True, check=True).stdout)


def coding(run: compfeat.Run, images: list[np.ndarray]) -> dict[str, str]:
    alone = run.changed(updating_terms="compositions").compute("model")
    neighbours = run.changed(levels=2, min_count=1_000_000).compute("model")
    assert not neighbours.hierarchy.level(2).kept.any()
    widths = {image.shape[1] for image in images}
    joined = [np.vstack([image for image in images if image.shape[1] == width]) for width in widths]
    size, independent = sum(image.size for image in images), run.model.held_out_bits[0]
    bits = {
        "Compositions alone": alone.model.held_out_bits[-1],
        "Neighbours alone": neighbours.model.held_out_bits[-1],
        "Both, level 2": run.model.held_out_bits[1],
        "Both, level 8": run.model.held_out_bits[-1],
        "JBIG, a file for each image": sum(map(jbig_bits, images)) / size,
        "JBIG, images of one width joined": sum(map(jbig_bits, joined)) / size,
    }
    savings = {name: f"{value:.4f} ({1 - value / independent:.1%})" for name, value in bits.items()}
    return {"Independent patches (level 1)": f"{independent:.4f}"} | savings


def cleaning(run: compfeat.Run, images: list[np.ndarray]) -> dict[str, str]:
    errors = []
    for seed, image in enumerate(images[:MAX_CLEANED]):
        noisy = image ^ (np.random.default_rng(seed).random(image.shape) < FLIP_RATE)
        guesses = median_filter(noisy, 3, mode="nearest"), compfeat.clean(run, noisy, FLIP_RATE, seed=seed)
        errors.append([np.mean(guess != image) for guess in guesses])
    median, cleaned = np.transpose(errors)
    return {
        "3×3 median filter": f"{median.mean():.2%}",
        "Cleaned": f"{cleaned.mean():.2%}",
        "Images on which cleaning wins": f"{(cleaned < median).sum()} of {len(errors)}",
    }


def updating(folder: Path) -> None:
    runs, held_out = {}, {}
    for name, kind in (("scenes", "natural"), ("vanhateren", "natural"), ("print", "typeset")):
        run = runs[name] = compfeat.learn(folder / "data" / name, "model", kind=kind, holdout=0.2)
        names = compfeat.summary(run)["held_out"]["images"]
        held_out[name] = [run.corpus.pixels(run.corpus.names.index(each)) for each in names]
    for measure, heading in ((coding, "Bits per pixel (saved)"), (cleaning, "Wrong pixels")):
        columns = [measure(run, held_out[name]) for name, run in runs.items()]
        rows: Rows = [(heading, *(f"`{name}`" for name in runs))]
        rows += [(label, *(column[label] for column in columns)) for label in columns[0]]
        save_table(measure.__name__, rows, PAGE)


def validation(folder: Path) -> None:
    run = compfeat.learn(folder / "data" / "scenes", patches="thesis", holdout=0.2)
    levels = [level["kept"] for level in compfeat.summary(run)["levels"]]
    rows: Rows = [
        ("level", *run.hierarchy.orders[1:]),
        ("kept", *map(len, levels)),
        ("with a positive held-out score", *(sum(each["held_out_score"] > 0 for each in kept) for kept in levels)),
        ("holding up", *(sum(each["holds_up"] for each in kept) for kept in levels)),
    ]
    save_table("validation", rows, PAGE)


def sparsening(folder: Path) -> None:
    rows: Rows = [("corpus", "similarity", "kept at 2", *range(3, 7))]
    for name in ("scenes", "vanhateren"):
        run = compfeat.learn(folder / "data" / name, "mixture", patches="thesis", sparsen="statistical", levels=6)
        for similarity in (0.27, 0.3, 0.33):
            run = run.changed(similarity=similarity).compute()
            rows.append((f"`{name}`", similarity, *(level.kept.sum() for level in run.hierarchy.levels[1:])))
    save_table("sparsening", rows, PAGE)


def main() -> None:
    tables = {table.__name__: table for table in (updating, validation, sparsening)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the folder of reference corpora, which holds data/scenes")
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables), help="the sections to remake")
    arguments = parser.parse_args()
    if "updating" in arguments.only and not shutil.which("pbmtojbg"):
        parser.error("pbmtojbg is not installed: it is in Debian's jbigkit-bin.")
    try:
        for name in arguments.only:
            tables[name](arguments.folder)
    except compfeat.CompfeatError as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
