"""A run: some images, settings, and the result of each stage so far."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from compfeat_core.compositions.engine.precompiling import begin_warm_up
from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.compositions.validation import Validation
from compfeat_core.errors import CompfeatError
from compfeat_core.experiment.settings import Settings
from compfeat_core.experiment.split import Split
from compfeat_core.experiment.stages import stage
from compfeat_core.gray.model import GrayFit, GrayImages
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.settings import ImageSettings
from compfeat_core.job import Job
from compfeat_core.patches.mixture import Mixture
from compfeat_core.patches.representatives import Patches
from compfeat_core.updating.model import UpdatedModel
from compfeat_core.vocabulary.entries import Vocabulary

Status = Literal["missing", "stale", "partial", "done"]


@dataclass(frozen=True, eq=False)
class Result:
    value: Any
    settings: Settings
    """All the settings when it was made; only those that its stage reads matter."""
    inputs: tuple[str, ...]
    """The identities of the results that it was made from."""
    identity: str
    complete: bool


@dataclass(frozen=True, eq=False)
class Learned:
    """What another run learned, to be applied unchanged to this run's images."""

    name: str
    mixture: Mixture
    hierarchy: Hierarchy


@dataclass(frozen=True, eq=False)
class Run:
    """Immutable: `changed` and `compute` return a new run, which shares the results that still hold."""

    name: str
    paths: tuple[str, ...]
    settings: Settings
    results: dict[str, Result] = field(default_factory=dict, repr=False)
    learned: Learned | None = field(default=None, repr=False)

    def changed(self, **settings: Any) -> "Run":
        """The same run under other settings. Results that they affect become stale."""
        return replace(self, settings=self.settings.changed(**settings))

    def compute(self, *stages: str, job: Job | None = None) -> "Run":
        """Bring `stages` and all that they need up to date; by default, the compositions.

        The job hears of a partial Run whenever a stage has more to show. If it is cancelled, the last of them has
        everything that was finished.
        """
        run, job = self, job or Job()
        plan = self.plan(*stages)
        if "levels" in plan:
            begin_warm_up()  # while the images load
        for name in plan:
            run = run._make(name, job)
            job.on_partial(run)
        return run

    def plan(self, *stages: str) -> list[str]:
        """The stages that `compute` would run, in order."""
        names: list[str] = []
        for name in stages or self.thesis_stages:
            if self.status(name) != "done":
                needs = stage(name).needs(self.settings)
                names += [*(self.plan(*needs) if needs else []), name]
        return list(dict.fromkeys(names))

    @property
    def thesis_stages(self) -> tuple[str, ...]:
        return ("levels", "validation") if self.settings.holdout else ("levels",)

    def status(self, name: str) -> Status:
        """Derived, never tracked: a result is stale when its settings or its inputs are not the present ones."""
        read = stage(name).reads(self.settings)
        result = self.results.get(name)
        if result is None:
            return "missing"
        if not self.has_current_inputs(name) or any(
            getattr(result.settings, n) != getattr(self.settings, n) for n in read
        ):
            return "stale"
        return "done" if result.complete else "partial"

    def has_current_inputs(self, name: str) -> bool:
        needs = stage(name).needs(self.settings)
        return (
            name in self.results
            and all(self.status(need) == "done" for need in needs)
            and self.results[name].inputs == tuple(self.results[need].identity for need in needs)
        )

    def coherent(self, name: str) -> bool:
        """Whether the result is there with the very results that it was made from, stale or not.

        Only then may they be shown together: old compositions mean nothing under a newer mixture.
        """
        result = self.results.get(name)
        if result is None:
            return False
        needs = stage(name).needs(result.settings)
        return all(self.coherent(need) for need in needs) and result.inputs == tuple(
            self.results[need].identity for need in needs
        )

    def value(self, name: str) -> Any:
        if name not in self.results:
            raise CompfeatError(f"The step “{stage(name).title}” has not been run on {self.name}.")
        return self.results[name].value

    def with_result(self, name: str, value: Any, *, complete: bool = True) -> "Run":
        """This run with `value` as what the stage makes of the present settings and inputs."""
        inputs = tuple(self.results[need].identity for need in stage(name).needs(self.settings))
        recipe = [name, inputs, [getattr(self.settings, each) for each in stage(name).reads(self.settings)], complete]
        digest = hashlib.sha256(repr(recipe).encode())
        if isinstance(value, Corpus):  # the same settings, but the files may have changed
            digest.update("".join(value.hashes).encode())
            for shard in value.shards:
                digest.update(shard.data)
        elif isinstance(value, Hierarchy):  # the same settings, but memory may have run out at another level
            digest.update(repr([len(level) for level in value.levels]).encode())
        elif isinstance(value, Mixture) and self.learned:  # the same settings, but learned elsewhere
            digest.update(value.counts.tobytes())
        result = Result(value, self.settings, inputs, digest.hexdigest()[:32], complete)
        return replace(self, results={**self.results, name: result})

    def _make(self, name: str, job: Job) -> "Run":
        job.report(stage(name).title)
        inner = job.with_partials_to(lambda value: job.on_partial(self.with_result(name, value, complete=False)))
        return self.with_result(name, stage(name).make(self, inner))

    @property
    def corpus(self) -> Corpus:
        return self.value("images")

    @property
    def image_settings(self) -> ImageSettings:
        """Those that made the corpus, which the present settings may have left behind."""
        self.value("images")
        return self.results["images"].settings.only(ImageSettings)

    @property
    def gray_images(self) -> GrayImages:
        return GrayImages(self.corpus, self.image_settings)

    @property
    def split(self) -> Split:
        return self.value("split")

    @cached_property
    def training(self) -> Corpus:
        return self.split.training(self.corpus)

    @property
    def patches(self) -> Patches:
        return self.value("patches")

    @property
    def mixture(self) -> Mixture:
        return self.value("mixture")

    @property
    def hierarchy(self) -> Hierarchy:
        return self.value("levels")

    @property
    def validation(self) -> Validation | None:
        """None unless these very compositions were scored on held-out images."""
        return self.value("validation") if self.coherent("validation") else None

    @property
    def model(self) -> UpdatedModel:
        return self.value("model")

    @property
    def vocabulary(self) -> Vocabulary:
        return self.value("vocabulary")

    def gray(self, model: str) -> GrayFit:
        return self.value(f"gray-{model}")
