"""A search from the command line or from Python, where nobody is there to say what kind the images are."""

from compfeat_core.images.preset_advice import look_like_pages
from compfeat_core.images.stage import IMAGES
from compfeat_core.pipeline import Run, Settings
from compfeat_core.runtime.job import Job


def as_their_kind(run: Run, settings: dict[str, object], job: Job) -> Run:
    """A new run that was given just these `settings`. Pages, even of print, get the preset that reduces them least."""
    if "kind" in settings or run.settings.kind != Settings().kind:
        return run
    run = run.compute(IMAGES.name, job=job)
    if look_like_pages(run.corpus, run.image_settings, job):
        return run.changed(kind="handwriting", **settings)
    return run
