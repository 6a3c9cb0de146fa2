"""The vocabulary as a stage."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from compfeat_core.errors import CompfeatError
from compfeat_core.images.figures import ImageFocus, chosen_image
from compfeat_core.images.stages import IMAGES
from compfeat_core.job import Job
from compfeat_core.options import setting
from compfeat_core.pipeline import Command, Data, Kind, Request, Run, Stage, Step
from compfeat_core.sheets import Sheet, Table
from compfeat_core.vocabulary.entries import Vocabulary
from compfeat_core.vocabulary.figures import entries_sheet, growth_sheet, page_sheet, tree_sheet
from compfeat_core.vocabulary.learning import learn_vocabulary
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
    guidance = (
        "Press Run to learn a vocabulary from the ink of these images. "
        "It is meant for pages of text, such as the typeset sample."
    )
    settings, result, needs, figure_settings = VocabularySettings, Vocabulary, (IMAGES,), (EntryFocus,)
    command, step = Command(name, "learn parts, letters and words", kind="typeset"), Step(name, "Letters", help)
    in_report = False

    def make(self, run: Run, settings: VocabularySettings, job: Job) -> Vocabulary:
        return learn_vocabulary(IMAGES.of(run), settings, job)

    def summary(self, run: Run) -> Data:
        return self.of(run).summary()

    def lines(self, run: Run) -> Iterator[str]:
        vocabulary, entries = self.of(run), self.summary(run)["entries"]
        sample = vocabulary.sample.described()
        yield f"\n{counted(len(entries), 'entry', 'entries')}, learned from {sample}. The leaders:"
        for number in vocabulary.ranked()[:ENTRIES_PRINTED]:
            yield f"\nEntry {number}, {counted(entries[number]['count'], 'time')}"
            yield from entries[number]["pixels"]

    def figures(self, run: Run) -> Iterator[Kind]:
        vocabulary, count = self.of(run), len(self.of(run).entries)

        def entry(request: Request) -> int:
            if (number := request.settings.entry) >= count:
                raise CompfeatError(f"There is no entry {number}: the ids end at {count - 1}.")
            return vocabulary.ranked()[0] if number < 0 else number

        def entries(request: Request) -> Sheet:
            rows = tuple(
                (number, each.count, each.alone, *each.ink.shape, " and ".join(str(part.entry) for part in each.parts))
                for number, each in enumerate(vocabulary.entries)
            )
            table = Table(("id", "count", "alone", "height", "width", "parts"), rows)
            return replace(entries_sheet(vocabulary, request.settings.top or count), table=table)

        def page(request: Request) -> Sheet:
            return page_sheet(vocabulary, IMAGES.of(run), chosen_image(request), entry(request))

        yield Kind("vocabulary", "Vocabulary", entries, ("columns", "top"))
        yield Kind("growth", "Growth of the vocabulary", lambda _: growth_sheet(vocabulary))
        yield Kind("entry", "An entry's parts", lambda request: tree_sheet(vocabulary, entry(request)), ("entry",))
        yield Kind("page", "A page, parsed and redrawn", page, ("entry", "image"))


VOCABULARY = VocabularyStage()
