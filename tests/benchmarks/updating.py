"""The updated model against JBIG and the median filter: python -m tests.benchmarks.updating FOLDER [--kind typeset]."""

import argparse
import shutil
import subprocess
import time
from dataclasses import replace

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.images.runs import new_run
from compfeat_core.job import Job
from compfeat_core.updating.cleaning import clean, flipped, median_filtered
from compfeat_core.updating.fitting import fit_updated_model

FLIP_RATE = 0.1


def jbig_bits(pixels):
    height, width = pixels.shape
    pbm = f"P4\n{width} {height}\n".encode() + np.packbits(pixels == 0, axis=1).tobytes()
    return 8 * len(subprocess.run(["pbmtojbg", "-q"], input=pbm, capture_output=True, check=True).stdout)


def jbig_bits_per_pixel(images):
    """A file to each image; and one file to each width, which spares JBIG most of its headers and its learning."""
    widths = sorted({image.shape[1] for image in images})
    joined = [np.vstack([image for image in images if image.shape[1] == width]) for width in widths]
    size = sum(image.size for image in images)
    return {"a file each": sum(map(jbig_bits, images)) / size, "joined": sum(map(jbig_bits, joined)) / size}


def compare_bits(run, held_out, job):
    """Returns the whole model."""

    def fit(hierarchy, terms):
        settings = replace(run.settings, updating_terms=terms)
        return fit_updated_model(run.training, held_out, run.mixture, hierarchy, settings, job)

    alone = fit(run.hierarchy, "compositions").held_out_bits
    states, pairs, *_ = run.hierarchy.levels
    no_pairs = replace(pairs, kept=np.zeros_like(pairs.kept))
    neighbours = fit(replace(run.hierarchy, levels=(states, no_pairs)), "all").held_out_bits[-1]
    started = time.process_time()
    model = fit(run.hierarchy, "all")
    seconds, bits = time.process_time() - started, model.held_out_bits

    print(f"Bits per pixel on {len(held_out)} held-out images (fitted and measured in {seconds:.1f} s of CPU)")
    print("level  whole model  compositions alone")
    for order, whole, part in zip(model.orders, bits, alone, strict=True):
        print(f"{order:5}  {whole:11.5f}  {part:18.5f}")
    print(f"saved  {1 - bits[-1] / bits[0]:11.1%}  {1 - alone[-1] / bits[0]:18.1%}")
    print(f"Neighbours alone: {neighbours:.5f}, saving {1 - neighbours / bits[0]:.1%}")
    for name, jbig in jbig_bits_per_pixel([held_out.pixels(image) for image in range(len(held_out))]).items():
        print(f"JBIG, {name}: {jbig:.5f}; model / JBIG = {bits[-1] / jbig:.3f}")
    return model


def compare_cleaning(model, held_out, count, job):
    errors, started = [], time.process_time()
    for image in range(min(count, len(held_out))):
        original = held_out.pixels(image)
        noisy = flipped(original, FLIP_RATE, image)
        guesses = median_filtered(noisy), clean(model, noisy, FLIP_RATE, job, image)
        errors.append([np.mean(guess != original) for guess in guesses])
    median, cleaned = np.transpose(errors)
    print(
        f"Wrong pixels after {FLIP_RATE:.0%} flips: 3×3 median {median.mean():.2%}, model {cleaned.mean():.2%}; "
        f"fewer on {(cleaned < median).sum()} of {len(errors)} images, "
        f"at {(time.process_time() - started) / len(errors):.1f} s of CPU each"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--kind", default="natural")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--cleaned", type=int, default=20, help="how many of the held-out images to clean")
    arguments = parser.parse_args()
    if not shutil.which("pbmtojbg"):
        parser.error("pbmtojbg is not installed: it is in Debian's jbigkit-bin.")
    job = Job(threads=arguments.threads)
    try:
        run = new_run(arguments.folder, kind=arguments.kind, holdout=0.2).compute("levels", job=job)
        held_out = run.split.testing(run.corpus)
        compare_cleaning(compare_bits(run, held_out, job), held_out, max(arguments.cleaned, 1), job)
    except CompfeatError as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
