"""The vocabulary as a stage."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from compfeat_core.concordance.figures import concordance_kinds
from compfeat_core.concordance.occurrences import Occurrences, Sorting
from compfeat_core.errors import CompfeatError
from compfeat_core.images.figures import ImageFocus, chosen_image
from compfeat_core.images.runs import Images, applied_run
from compfeat_core.images.stages import IMAGES
from compfeat_core.job import Job
from compfeat_core.options import setting
from compfeat_core.pipeline import Aim, Command, Data, Kind, Request, Run, Stage, Step, require, require_array
from compfeat_core.sheets import Sheet
from compfeat_core.vocabulary.curating.alphabet import Alphabet
from compfeat_core.vocabulary.curating.dividing import LOOK_LENGTH
from compfeat_core.vocabulary.curating.migration import statements_of
from compfeat_core.vocabulary.curating.replay import reapplied, replay
from compfeat_core.vocabulary.curating.specimen import specimen_sheet
from compfeat_core.vocabulary.curation import Statement
from compfeat_core.vocabulary.entries import Vocabulary
from compfeat_core.vocabulary.figures import entries_sheet, growth_sheet, page_sheet, tree_sheet
from compfeat_core.vocabulary.learning import learn_vocabulary, parse_pages
from compfeat_core.vocabulary.settings import VocabularySettings
from compfeat_core.wording import counted

ENTRIES_PRINTED = 8


@dataclass(frozen=True, kw_only=True)
class EntryFocus(ImageFocus):
    entry: int = setting(
        -1, "Entry", "The id of a vocabulary entry; −1 for the first ranked.", low=-1, high=1_000_000, pointer=True
    )


class VocabularyStage(Stage[VocabularySettings, Vocabulary]):
    name, title, help = "vocabulary", "Vocabulary", "Strokes become letters, and letters words, free of the patch grid."
    method = (
        "Runs of ink were clustered into letters by k-means and then hierarchically [@ward1963], and neighbours that "
        "occurred together more often than chance were joined into words, up to {max_entries:,} entries in all."
    )
    guidance = (
        "Press Run to learn a vocabulary from the ink of these images. "
        "It is meant for pages of text, such as the typeset sample."
    )
    settings, result, needs, figure_settings = VocabularySettings, Vocabulary, (IMAGES,), (EntryFocus, Sorting)
    command = Command(name, "learn parts, letters and words", kind="typeset")
    step = Step(name, "Letters", help, Aim.READ)
    version = 2
    statement, statement_noun = Statement, "letter edit"

    def make(self, run: Run, settings: VocabularySettings, job: Job) -> Vocabulary:
        corpus, source, statements = IMAGES.of(run), IMAGES.made_with(run), run.statements.get(self.name, ())
        if learned := self._given(run):
            vocabulary = reapplied(parse_pages(learned, corpus, source, job), corpus, learned.curation)
        else:
            vocabulary = learn_vocabulary(corpus, settings, job, source)
        return replay(Alphabet(vocabulary, statements), corpus, job).vocabulary if statements else vocabulary

    def upgraded_statements(self, run: Run, rest: Data) -> tuple[Statement, ...]:
        return statements_of(self.of(run), self._given(run), IMAGES.of(run), run.coherent(self.name), **rest)

    def can_apply(self, run: Run) -> bool:
        return run.coherent(self.name) and self.of(run).parsed and not run.is_older(self.name)

    def applied_to(self, run: Run, paths: Images, **settings: Any) -> Run:
        """A run, not yet computed, that reads other pages with the same entries and names."""
        if not self.can_apply(run):
            raise CompfeatError(f"The vocabulary of {run.name} is unfinished or out of date: run it again first.")
        return applied_run(run, (self.name,), paths, **settings)

    def offered(self, run: Run) -> Data:
        return {} if self._given(run) else super().offered(run)

    def _given(self, run: Run) -> Vocabulary | None:
        return self.of(run.learned) if run.learned and self.name in run.learned.results else None

    def alphabet(self, run: Run) -> Alphabet:
        return Alphabet.on(self.shown(run), IMAGES.of(run), run.statements.get(self.name, ()))

    def with_alphabet(self, run: Run, alphabet: Alphabet) -> Run:
        """The run with its alphabet as it was edited."""
        results = run.results | {self.name: replace(run.results[self.name], value=alphabet.vocabulary)}
        statements = {self.name: alphabet.statements} if alphabet.statements else {}
        return replace(run, results=results, statements=run.statements | statements)

    def check(self, run: Run) -> None:
        vocabulary, alphabet = self.of(run), Alphabet(self.of(run))
        curation, ids = vocabulary.curation, set(map(str, range(len(alphabet))))
        require("split entries", all(0 <= parent < len(vocabulary.entries) for parent in curation.parents))
        require("curated entries", ids >= curation.verdicts.keys() | curation.shapes.keys())
        require("merged entries", all(each.merged_into < len(alphabet) for each in curation.verdicts.values()))
        require_array("moved pieces", curation.moves, (-1, 2), "iu", 0, np.array([len(alphabet.marks), len(ids)]) - 1)
        for places in (each.places for each in run.statements.get(self.name, ())):
            require_array("pages of a statement", places.pages, (-1, 5), "i", 0)
            require_array("places of a statement", places.boxes, (-1, 5), "i")
            require_array("places of a statement", places.boxes[:, 0], (-1,), "i", 0, len(places.pages) - 1)
        for shape in curation.shapes.values():
            require_array("shapes", shape.ink, (-1, -1), "b")
            require_array("shapes", shape.look, (LOOK_LENGTH,), "f")

    def summary(self, run: Run) -> Data:
        return self.of(run).summary() | {"entries": Alphabet(self.of(run)).summary()}

    def lines(self, run: Run) -> Iterator[str]:
        vocabulary, entries = self.of(run), self.summary(run)["entries"]
        sample = vocabulary.sample.described()
        yield f"\n{counted(len(entries), 'entry', 'entries')}, learned from {sample}. The leaders:"
        for number in vocabulary.ranked()[:ENTRIES_PRINTED]:
            yield f"\nEntry {number}, {counted(entries[number]['count'], 'time')}"
            yield from entries[number]["pixels"]

    def figures(self, run: Run) -> Iterator[Kind]:
        vocabulary = self.of(run)

        def entry(request: Request) -> int:
            number = request.settings.entry
            return vocabulary.ranked()[0] if number < 0 else Alphabet(vocabulary).checked(number)

        def entries(request: Request) -> Sheet:
            return entries_sheet(vocabulary, request.settings.top or len(Alphabet(vocabulary)))

        def found(request: Request) -> tuple[str, Occurrences]:
            alphabet, number = self.alphabet(run), entry(request)
            variants = alphabet.variants_of(number)
            subject = alphabet.title(number) + " and its variants" * (len(variants) > 1)
            return subject, alphabet.occurrences(IMAGES.of(run), request.job, variants)

        def page(request: Request) -> Sheet:
            return page_sheet(vocabulary, IMAGES.of(run), chosen_image(request), entry(request))

        yield Kind("vocabulary", "Vocabulary", entries, ("columns", "top"))
        yield Kind("growth", "Growth of the vocabulary", lambda _: growth_sheet(vocabulary))
        yield Kind("entry", "An entry's parts", lambda request: tree_sheet(vocabulary, entry(request)), ("entry",))
        yield Kind("page", "A page, parsed and redrawn", page, ("entry", "image"))
        if vocabulary.parsed:
            yield from concordance_kinds("entry-", "an entry", found, ("entry",))
            yield Kind("specimen", "Type specimen", lambda r: specimen_sheet(self.alphabet(run), r), ("columns", "top"))


VOCABULARY = VocabularyStage()
