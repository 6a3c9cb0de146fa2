"""A run: some images, settings, and the result of each stage so far."""

import hashlib
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from compfeat_core.errors import CompfeatError
from compfeat_core.pipeline.options import Options
from compfeat_core.pipeline.registry import named
from compfeat_core.pipeline.settings import Settings
from compfeat_core.runtime.files import Paths
from compfeat_core.runtime.job import Job
from compfeat_core.stages import Results

Status = Literal["missing", "stale", "partial", "done"]


@dataclass(frozen=True, eq=False)
class ImageArray:
    """What a run holds in place of paths, when its images were handed over in Python."""

    array: np.ndarray
    axes: str
    """A letter for each axis; empty if they are left to the settings; "jpeg" for the bytes of such a file."""
    hash: str


@dataclass(frozen=True, eq=False)
class Result:
    value: Any
    version: int
    """Of its stage's method."""
    settings: Any
    """Its stage's own Options, when it was made."""
    inputs: tuple[str, ...]
    """The identities of the results that it was made from."""
    complete: bool
    identity: str = ""

    def with_identity(self, stage: str) -> "Result":
        """Named by all that made it. Defaults are left out, so that adding a setting renames nothing."""
        maker, altered = named(stage), self.settings.altered
        read = sorted((name, altered[name]) for name in maker.effective_settings(self.settings) if name in altered)
        digest = hashlib.sha256(repr([stage, self.version, self.inputs, read, self.complete]).encode())
        for part in maker.fingerprint(self.value):
            digest.update(part)
        return replace(self, identity=digest.hexdigest()[:32])


@dataclass(frozen=True, eq=False)
class Run(Results):
    """Immutable: `changed` and `compute` return a new run, which shares the results that still hold.

    Its results are typed attributes, such as `run.corpus`: `stages.Results` lists them.
    """

    name: str
    paths: Paths
    settings: Settings
    results: dict[str, Result] = field(default_factory=dict, repr=False)
    learned: "Run | None" = field(default=None, repr=False)
    """What another run learned, to be applied unchanged to these images. What was stale there is not `complete`."""
    unknown: dict[str, Any] = field(default_factory=dict, repr=False)
    """Results that only a later release can read, by stage, kept to be saved again."""
    arrays: tuple[ImageArray, ...] = field(default=(), repr=False)
    """Its images, if they came as arrays and not by `paths`."""
    statements: dict[str, tuple[Any, ...]] = field(default_factory=dict, repr=False)
    """By stage, the user's edits in their order. No computation changes them."""
    withdrawn: frozenset[tuple[str, Any]] = field(default=frozenset(), repr=False)
    """The hand work that `changed` was told to replace, so that saving without it is no loss. It is not saved."""

    def changed(self, **settings: Any) -> "Run":
        """The same run under other settings. Results that they affect become stale."""
        after = self.settings.changed(**settings)
        withdrawn = self.settings.hand_work(*settings) - after.hand_work()
        return replace(self, settings=after, withdrawn=self.withdrawn | withdrawn)

    def compute(self, *stages: str, job: Job | None = None) -> "Run":
        """Bring `stages` and all that they need up to date; by default, the compositions.

        The job hears of a partial Run whenever a stage has more to show. If it is cancelled, the last of them has
        everything that was finished.
        """
        if not isinstance(job, Job | None):
            raise CompfeatError(f"`job` must be a Job, not a {type(job).__name__}.")
        names = [name for each in stages for name in (each if isinstance(each, list | tuple | set) else [each])]
        run, job, plan = self, job or Job(), self.plan(*names)
        for name in plan:
            named(name).warm_up(None)
        for place, name in enumerate(plan):
            for later in plan[place:]:
                named(later).precheck(run)
            run = run._make(name, job)
            job.on_partial(run)
        return run

    def plan(self, *stages: str) -> list[str]:
        """The stages that `compute` would run, in order."""
        names: list[str] = []
        for name in stages or self.default_stages():
            if self.status(name) != "done":
                names += [earlier for need in self.needs(name) for earlier in self.plan(need)] + [name]
        return list(dict.fromkeys(names))

    def default_stages(self) -> list[str]:
        """Those that are computed when none is named: what it takes from another run, or else the usual ones."""
        usual = self.settings.default_stages()
        taken = list(self.learned.results) if self.learned else []
        return list(dict.fromkeys(usual + taken)) if not taken or Settings().default_stages()[-1] in taken else taken

    def loss(self, *stages: str, job: Job) -> str:
        """A sentence on what computing would lose for good, once the run is saved over its file; empty if nothing."""
        remade = [named(name) for name in self.plan(*stages) if name in self.results]
        return " ".join(filter(None, (stage.loss(self, job) for stage in remade)))

    def mark_for_redo(self, name: str) -> "Run":
        """This run with a result to be made again, although its settings have not changed."""
        return replace(self, results=self.results | {name: replace(self.results[name], complete=False)})

    def settings_of(self, name: str) -> Any:
        """The present values of a stage's own settings."""
        return self.settings.only(named(name).settings)

    def needs(self, name: str, settings: Options | None = None) -> list[str]:
        return [need.name for need in named(name).inputs(settings or self.settings_of(name))]

    def status(self, name: str) -> Status:
        """Derived, never tracked: a result is stale when its settings, inputs or method are not the present ones."""
        stage, result = named(name), self.results.get(name)
        if result is None:
            return "missing"
        if not self.can_resume(name) or stage.effective_settings(result.settings) != stage.effective_settings(
            self.settings_of(name)
        ):
            return "stale"
        return "done" if result.complete else "partial"

    def can_resume(self, name: str) -> bool:
        """Whether the result is of the present method and inputs, whatever has become of its own settings."""
        needs = self.needs(name)
        return (
            name in self.results
            and not self.is_older(name)
            and all(self.status(need) == "done" for need in needs)
            and self.results[name].inputs == self._identities(needs)
        )

    def is_older(self, name: str) -> bool:
        """Whether an earlier version of its stage's method made the result."""
        result, stage = self.results.get(name), named(name)
        return result is not None and (result.version < stage.version or stage.is_older(result.value))

    def coherent(self, name: str) -> bool:
        """Whether the result is there with the very results that it was made from, stale or not.

        Only then may they be shown together: old compositions mean nothing under a newer mixture.
        """
        if (result := self.results.get(name)) is None:
            return False
        needs = self._made_from(name)
        return all(self.coherent(need) for need in needs) and result.inputs == self._identities(needs)

    def require_coherent(self, name: str) -> None:
        """Raise a CompfeatError unless the stage's result may be shown with the run's others."""
        self.result(name)
        if not self.coherent(name):
            raise CompfeatError(
                f"“{named(name).title}” of {self.name} is older than the steps before it: run it again."
            )

    def result(self, name: str) -> Result:
        """A stage's last result with the record of what made it, or a CompfeatError if there is none."""
        if name not in self.results:
            raise CompfeatError(f"The step “{named(name).title}” has not been run on {self.name}.")
        return self.results[name]

    def value(self, name: str) -> Any:
        """A stage's last result, for general code. Code that knows the stage reads its typed attribute."""
        return self.result(name).value

    def settings_that_made(self, name: str) -> Settings:
        """The run's settings, with those of a coherent result and of its inputs as they were then."""
        result, settings = self.results[name], self.settings
        for need in self._made_from(name):
            settings = replace(self, settings=settings).settings_that_made(need)
        return settings.with_values(result.settings.as_dict())

    def with_result(self, name: str, value: Any, *, complete: bool = True) -> "Run":
        """This run with `value` as what the stage makes of the present settings and inputs."""
        version, inputs = named(name).version, self._identities(self.needs(name))
        result = Result(value, version, self.settings_of(name), inputs, complete).with_identity(name)
        unknown = {stage: record for stage, record in self.unknown.items() if stage != name or not complete}
        return replace(self, results={**self.results, name: result}, unknown=unknown)

    def _made_from(self, name: str) -> list[str]:
        result = self.results[name]
        return list(named(name).former_needs.get(result.version) or self.needs(name, result.settings))

    def _identities(self, names: list[str]) -> tuple[str, ...]:
        return tuple(self.results[name].identity for name in names)

    def _make(self, name: str, job: Job) -> "Run":
        stage = named(name)
        job.report(stage.title)
        inner = job.with_partials_to(lambda value: job.on_partial(self.with_result(name, value, complete=False)))
        return self.with_result(name, stage.make(self, self.settings_of(name), inner))
