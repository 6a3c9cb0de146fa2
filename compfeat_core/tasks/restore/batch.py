"""Restoring every image under some paths, at full size and as stored, one page at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.gray.solvers.gaussian_mixture import GaussianMixture
from compfeat_core.images.limits import check_size
from compfeat_core.images.loader.sources import Exclusions, SourceFile, array_sources, find_sources, members_of
from compfeat_core.images.raster import COLOUR_CHANNELS, Raster, Shape
from compfeat_core.images.readers.dispatch import open_document
from compfeat_core.images.readers.file_kinds import ARCHIVE, container_kind, named_as_image
from compfeat_core.images.settings import ImageSettings
from compfeat_core.io.outputs import Guard
from compfeat_core.pipeline import Run
from compfeat_core.runtime.files import make_folder
from compfeat_core.runtime.job import Job
from compfeat_core.runtime.parallel import parallel_map
from compfeat_core.tasks.restore.files import RESTORED, lay_out_as, result_name, stored_samples, write_result
from compfeat_core.tasks.restore.masks import Masks
from compfeat_core.tasks.restore.restoration import restore
from compfeat_core.tasks.restore.settings import RestoreSettings
from compfeat_core.tasks.restore.stage import chosen_mixture
from compfeat_core.text import format_names

SMALL_PIXELS = 1_000_000
"""Smaller pages have too few tiles for all the threads, so each gets one thread."""
Sources = dict[SourceFile, list[Shape]]
"""Each with its pages' shapes."""


class Restored(NamedTuple):
    """What became of one source."""

    name: str
    noise: float
    """The standard deviation that was removed, in the image's units; of a stack, the median."""
    filled: int
    """How many pixels were filled in."""
    file: str
    """Relative to the folder that was written; or else empty."""
    image: np.ndarray | None
    """The result, if no file was written."""


class _Page(NamedTuple):
    raster: Raster
    mask: np.ndarray
    sigma: float = 0


def restore_all(run: Run, folder: Path | None, force: bool, job: Job) -> list[Restored]:
    """Restore the sources of a run, which need not have loaded them. Every refusal to write comes before any work."""
    settings, reading = run.settings.only(RestoreSettings), run.settings.only(ImageSettings)
    masks, mixture = Masks(settings, job), chosen_mixture(settings, job)
    sources = _usable_sources(run, folder, masks, job)
    inputs = [each.location.path for each in (*sources, *masks.files) if each.location.path]
    guard, names = Guard([run], force=force, inputs=inputs), _result_names(sources) if folder else {}
    paths = [folder / name for name in names.values()] if folder else []
    for path in paths:
        if guard.is_input(path):
            raise CompfeatError(f"{path} is a source, and is never replaced: choose another folder.")
        guard.check_replaceable(path, RESTORED)
    for path in paths:
        make_folder(path.parent)

    pages, shapes = _read_pages(sources, reading, masks), [shape for each in sources.values() for shape in each]
    if job.scheduler or (len(shapes) > 1 and max(map(np.prod, shapes)) <= SMALL_PIXELS):
        inner = None if job.scheduler else replace(job, threads=1, on_progress=lambda _: None)
        results = parallel_map(partial(_restore_page, settings.sigma, mixture, inner), lambda page: page, pages, job)
    else:
        results = map(partial(_restore_page, settings.sigma, mixture, job), pages)
    sigmas, filled, outcomes = list[float](), list[int](), list[Restored]()

    def rasters(count: int) -> Iterator[Raster]:
        for page in islice(results, count):
            sigmas.append(page.sigma)
            filled.append(int(page.mask.sum()))
            job.report("Restoring", len(sigmas), len(shapes))
            yield page.raster

    for source, own in sources.items():
        image, count = None, len(own)
        if given := source.location.array:
            image = lay_out_as(given.array, given.axes or reading.axes, (each.samples for each in rasters(count)))
        elif not folder:
            image = np.stack([each.samples for each in rasters(count)]).squeeze()
        if folder:
            with guard.open(folder / names[source], RESTORED) as file:
                if image is None:
                    write_result(file, names[source], source, reading.axes, rasters(count), count)
                else:
                    np.save(file, image)
        noise, name = float(np.median(sigmas[-count:])), names.get(source, "")
        outcomes.append(Restored(source.name, noise, sum(filled[-count:]), name, None if folder else image))
    return outcomes


def _result_names(sources: Sources) -> dict[SourceFile, str]:
    """A result that changes its format gives way to any other of that name: beside a.png, a.jpg gives a.jpg.png."""
    names, taken, reserved = dict[SourceFile, str](), set[str](), {source.name for source in sources}
    for source, shapes in sources.items():
        name = f"array {len(names) + 1}.npy" if source.location.array else result_name(source.name, len(shapes))
        longer = source.name
        while name in taken or (name != source.name and name in reserved):
            name = longer = longer + Path(name).suffix
        names[source] = name
        taken.add(name)
    return names


def _usable_sources(run: Run, folder: Path | None, masks: Masks, job: Job) -> Sources:
    """Each source that holds still images. Masks and earlier results are no sources."""
    reading, usable = run.settings.only(ImageSettings), {}
    found = array_sources(run.arrays, reading) if run.arrays else find_sources(run.paths, job)
    found = [
        each for file in found for each in (members_of(file, job) if container_kind(file.name) == ARCHIVE else [file])
    ]
    excluded, of_masks = Exclusions(reading.exclude), {each.location for each in masks.files}
    own_folder = folder and not any(Path(path).resolve().is_relative_to(folder.resolve()) for path in run.paths)
    excluded.note_files(each.name for each in found)
    for source in found:
        earlier = folder and own_folder and Path(source.location.path).resolve().is_relative_to(folder.resolve())
        if not source.chosen and (earlier or source.location in of_masks or source.name in excluded):
            continue
        job.check()
        try:
            with open_document(source.location, reading) as document:
                if document.moving:
                    raise CompfeatError("a film cannot be written back: save its frames as images")
                shapes = [document.shape(document.page_at(index)) for index in range(document.pages)]
                for shape in shapes:
                    check_size(*shape)
                usable[source] = shapes
        except CompfeatError as error:
            if source.chosen or named_as_image(source.name) or container_kind(source.name):
                job.on_warning(f"Skipped {source.name}: {error}")
    if not usable:
        raise CompfeatError(f"There is no still image to restore in {run.name}.")
    unmasked = [each.name for each in usable if run.settings.mask and not masks.has_file(each.name)]
    if len(unmasked) == len(usable):
        raise CompfeatError(f"No mask in {run.settings.mask} is named as an image is, such as {unmasked[0]}.")
    if unmasked:
        job.on_warning(f"There is no mask for {format_names(unmasked)}, so only noise is removed there.")
    pages = {each.name_of(index, len(own) > 1) for each, own in usable.items() for index in range(len(own))}
    if astray := list(masks.strokes.keys() - pages):
        job.on_warning(f"The strokes on {format_names(astray)} are passed over: there is no such image.")
    return usable


def _read_pages(sources: Sources, settings: ImageSettings, masks: Masks) -> Iterator[_Page]:
    for source, shapes in sources.items():
        for index, raster in enumerate(_decode(source, settings)):
            yield _Page(raster, masks.read(source.name_of(index, len(shapes) > 1), raster.shape))


def _decode(source: SourceFile, settings: ImageSettings) -> Iterator[Raster]:
    try:
        with open_document(source.location, settings) as document:
            for index in range(document.pages):
                raster = document.decode(document.page_at(index), colour=True)
                yield Raster(stored_samples(raster), raster.full, raster.model)
    except CompfeatError as error:
        raise CompfeatError(f"{source.name} cannot be restored ({error}): leave it out with --exclude.") from None


def _restore_page(sigma: float | None, mixture: GaussianMixture, job: Job | None, page: _Page) -> _Page:
    """A cluster's worker has no job."""
    samples = page.raster.samples
    alpha = samples.shape[2] > COLOUR_CHANNELS[page.raster.model]
    made = restore(samples, job or Job(threads=1), sigma=sigma, mask=page.mask, mixture=mixture, alpha=alpha)
    return _Page(replace(page.raster, samples=made.image), page.mask, made.sigma)
