"""Results on standard output, as JSON or as short tables."""

import json
from collections.abc import Iterator
from typing import Any

from compfeat_core.compositions.hierarchy import NOISE_COUNT
from compfeat_core.experiment.run import Run
from compfeat_core.experiment.summary import summary
from compfeat_core.figures.wording import counted, figure
from compfeat_core.gray.registry import MODELS

Data = dict[str, Any]
ENTRIES_DRAWN = 8


def print_json(data: Data) -> None:
    print(json.dumps(data, allow_nan=False))


def print_run(run: Run, *, as_json: bool, gray_model: str = "") -> None:
    data = summary(run)
    if not as_json:
        print("\n".join(_lines(run, data)))
        return
    fits = data.get("gray", {})
    if not gray_model and fits and "levels" not in data:
        gray_model = list(fits)[-1]  # a saved `compfeat gray` prints as it did then
    print_json(data | fits.get(gray_model, {}))


def _lines(run: Run, data: Data) -> Iterator[str]:
    yield f"{run.name}: {counted(len(data['images']), 'image')}, {len(data['skipped']):,} skipped"
    if held_out := data.get("held_out"):
        yield f"Held out: {counted(len(held_out['images']), 'image')}"
    if patches := data.get("patches"):
        codes = " ".join(map(str, patches["representatives"]))
        yield f"Patches: {patches['suspicious']:,} suspicious; representatives {codes}"
    if fit := data.get("mixture"):
        state = "" if fit["converged"] else " (not converged)"
        yield f"Mixture{state}: alpha {fit['alpha']:.4f}, beta {fit['beta']:.4f}, background {fit['p0']:.4f}"
        yield (
            f"Bits per patch: data {fit['data_entropy']:.4f}, model {fit['model_entropy']:.4f}, "
            f"divergence {fit['divergence']:.4f}"
        )
    if "levels" in data:
        yield from _levels(data)
    if model := data.get("updated_model"):
        bits = data.get("held_out", {}).get("bits_per_pixel")
        pairs = zip(model["orders"], bits or model["training_bits"], strict=True)
        yield f"\n{'Held-out' if bits else 'Training'} bits per pixel, by order"
        yield "  ".join(f"{order}: {value:.4f}" for order, value in pairs)
    if "entries" in data:
        yield from _vocabulary(run, data["entries"])
    for name, fit in data.get("gray", {}).items():
        yield from _gray(name, fit) if name in MODELS else ["\nCompositions of gray-level units", *_levels(fit)]


def _levels(data: Data) -> Iterator[str]:
    tested = any("holds_up" in each for level in data["levels"] for each in level["kept"])
    headings = ["order", "candidates", "suspicious", "kept", "probable noise", "best score", *["hold up"] * tested]
    yield "\n" + "  ".join(headings)
    for level in data["levels"]:
        kept = level["kept"]
        noise = sum(each["expected_count"] < NOISE_COUNT for each in kept)
        cells = [f"{n:,}" for n in (level["order"], level["candidates"], level["suspicious"], len(kept), noise)]
        cells += [figure(kept[0]["score"]) if kept else "-", f"{sum(each.get('holds_up', 0) for each in kept):,}"]
        line = "  ".join(cell.rjust(len(heading)) for cell, heading in zip(cells, headings, strict=False))
        yield line + ("  (stale)" if level.get("stale") else "") + (f"  {level['why_empty']}" if not kept else "")
    if "stopped" in data:
        yield data["stopped"]


def _vocabulary(run: Run, entries: list[Data]) -> Iterator[str]:
    vocabulary = run.vocabulary
    yield f"\n{counted(len(entries), 'entry', 'entries')}, learned from {vocabulary.sample.described()}. The leaders:"
    for number in vocabulary.ranked()[:ENTRIES_DRAWN]:
        yield f"\nEntry {number}, {counted(entries[number]['count'], 'time')}"
        yield from entries[number]["pixels"]


def _gray(name: str, fit: Data) -> Iterator[str]:
    model = MODELS[name]
    yield f"\n{model.title}"
    for measure, value in fit["measures"].items():
        yield f"{value:>10.4g}  {model.describe_measure(measure)}"
