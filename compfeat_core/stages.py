"""What Compfeat is made of: its stages, the typed names of their results and settings, its presets and its aims.

General code learns of the topics here and nowhere else. docs/development.md says how to add one.
"""

from enum import StrEnum
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, cast, overload

R = TypeVar("R")

PRESENTERS = (
    "images.presenter:ImagesPresenter",
    "images.presenter:SplitPresenter",
    "parts.presenter:PartsPresenter",
    "patches.presenter:PatchPresenter",
    "patches.presenter:MixturePresenter",
    "compositions.presenter:LevelsPresenter",
    "compositions.presenter:ValidationPresenter",
    "compositions.model.presenter:ModelPresenter",
    "tasks.read.presenter:VocabularyPresenter",
    "tasks.find.presenter:FindPresenter",
    "gray.models.whitening:WhiteningPresenter",
    "gray.models.wavelets:WaveletsPresenter",
    "gray.models.gsm:ScaleMixturePresenter",
    "gray.models.mixture:GaussianMixturePresenter",
    "gray.models.ica:IcaPresenter",
    "gray.models.sparse:SparseCodingPresenter",
    "gray.models.pools:SubspacesPresenter",
    "gray.models.pools:TopographicPresenter",
    "gray.models.variance:VarianceComponentsPresenter",
    "gray.models.slow:SlowPresenter",
    "gray.models.bubbles:BubblesPresenter",
    "gray.models.predictive:PredictivePresenter",
    "gray.models.contours:ContoursPresenter",
    "gray.models.bands:BandsPresenter",
    "gray.models.sprites:SpritesPresenter",
    "gray.compositions:UnitCompositionsPresenter",
    "gray.table.presenter:ModelTablePresenter",
    "tasks.restore.presenter:RestorePresenter",
    "tasks.classify.presenter:ClassesPresenter",
    "tasks.compare.presenter:DifferencesPresenter",
    "tasks.sweep.presenter:StabilityPresenter",
    "tasks.features.presenter:MapPresenter",
)
"""Each names its stage, which comes after those that it needs."""

PRESETS = ("natural", "handwriting", "typeset", "thesis", "recognition")
"""The values of the setting `kind`, the default first. Each stage says in `presets` what they mean to it."""
PRESET_HELP = (
    "A preset for photographs, handwriting or print; the thesis's own settings; or the most telling features of "
    "photographs."
)


class Aim(StrEnum):
    """What a user may want to do. The sidebar and `compfeat --help` group their entries under these, in this order."""

    BEGIN = ""
    DISCOVER = "Discover parts"
    CLASSIFY = "Classify"
    READ = "Read a book"
    FIND = "Find"
    RESTORE = "Restore"
    THESIS = "Study the thesis"
    LECTURE = "Study the lecture"
    OTHER = "Do more"


class StageResult(Generic[R]):
    """An attribute of a run: the last result of one stage, even if stale, or a CompfeatError if there is none."""

    def __init__(self, stage: str) -> None:
        self.stage = stage

    def __get__(self, run: Any, owner: type) -> R:
        return cast(R, self if run is None else run.value(self.stage))


class Results:
    """The attributes by which a `Run` gives its results."""

    corpus: "StageResult[Corpus]" = StageResult("images")
    split: "StageResult[Split]" = StageResult("split")
    parts: "StageResult[Parts]" = StageResult("parts")
    patches: "StageResult[Patches]" = StageResult("patches")
    mixture: "StageResult[Mixture]" = StageResult("mixture")
    hierarchy: "StageResult[Hierarchy]" = StageResult("levels")
    model: "StageResult[UpdatedModel]" = StageResult("model")
    vocabulary: "StageResult[Vocabulary]" = StageResult("vocabulary")
    hits: "StageResult[Hits]" = StageResult("hits")
    noise: "StageResult[NoiseLevels]" = StageResult("noise")
    gray_table: "StageResult[ModelTable]" = StageResult("gray-table")
    classes: "StageResult[Classes]" = StageResult("classes")
    differences: "StageResult[Differences]" = StageResult("differences")
    stability: "StageResult[Stability]" = StageResult("stability")
    map: "StageResult[ImageMap]" = StageResult("map")

    @overload
    def gray(self, model: Literal["whitening"]) -> "WhiteningFit": ...
    @overload
    def gray(self, model: Literal["wavelets"]) -> "WaveletFit": ...
    @overload
    def gray(self, model: Literal["gsm"]) -> "ScaleMixtureFit": ...
    @overload
    def gray(self, model: Literal["mixture"]) -> "GaussianMixtureFit": ...
    @overload
    def gray(self, model: Literal["ica"]) -> "IcaFit": ...
    @overload
    def gray(self, model: Literal["sparse"]) -> "SparseFit": ...
    @overload
    def gray(self, model: Literal["isa"]) -> "PooledFit": ...
    @overload
    def gray(self, model: Literal["tica"]) -> "TopographicFit": ...
    @overload
    def gray(self, model: Literal["variance"]) -> "VarianceFit": ...
    @overload
    def gray(self, model: Literal["slow"]) -> "SlowFit": ...
    @overload
    def gray(self, model: Literal["bubbles"]) -> "BubbleFit": ...
    @overload
    def gray(self, model: Literal["predictive"]) -> "PredictiveFit": ...
    @overload
    def gray(self, model: Literal["contours"]) -> "ContourFit": ...
    @overload
    def gray(self, model: Literal["bands"]) -> "BandFit": ...
    @overload
    def gray(self, model: Literal["sprites"]) -> "SpriteFit": ...
    @overload
    def gray(self, model: Literal["compositions"]) -> "Hierarchy": ...
    @overload
    def gray(self, model: str) -> Any: ...
    def gray(self, model: str) -> Any:
        """The fit of a gray-level model, such as "ica". Each model has its own subclass of `GrayFit`."""
        return cast(Any, self).value(f"gray-{model}")

    @property
    def validation(self: Any) -> "Validation | None":
        """None unless these very compositions were scored on held-out images."""
        return self.value("validation") if self.coherent("validation") else None

    @property
    def image_settings(self: Any) -> "ImageSettings":
        """The settings that the corpus was read with."""
        return self.result("images").settings

    @property
    def training(self) -> "Corpus":
        """The images that are learned from."""
        return self.split.training(self.corpus)

    @property
    def testing(self) -> "Corpus | None":
        """The images that are held out, if any."""
        return self.split.testing(self.corpus)

    def _repr_png_(self: Any) -> bytes | None:
        from compfeat_core.presentation.notebook import run_png

        return run_png(self)


if TYPE_CHECKING:  # at run time each topic imports the pipeline, which imports this module
    from compfeat_core.compositions.figures.settings import GlyphLabels, Selection
    from compfeat_core.compositions.hierarchy import Hierarchy
    from compfeat_core.compositions.model.presenter import NoiseFocus
    from compfeat_core.compositions.model.result import UpdatedModel
    from compfeat_core.compositions.model.stage import UpdatingSettings
    from compfeat_core.compositions.settings import SearchSettings
    from compfeat_core.compositions.validation import Validation
    from compfeat_core.concordance.result import Sorting
    from compfeat_core.figures.layout import Layout
    from compfeat_core.gray.compositions import UnitCompositionSettings
    from compfeat_core.gray.models.bands import BandFit, BandFocus
    from compfeat_core.gray.models.bubbles import BubbleFit, BubbleSettings, SweepFocus
    from compfeat_core.gray.models.cells import CellSettings
    from compfeat_core.gray.models.contours import ContourFit, ContourFocus
    from compfeat_core.gray.models.gsm import ScaleMixtureFit, ScaleMixtureSettings
    from compfeat_core.gray.models.ica import IcaFit
    from compfeat_core.gray.models.mixture import GaussianMixtureFit
    from compfeat_core.gray.models.pools import SubspaceSettings, TopographicFit
    from compfeat_core.gray.models.predictive import BarFocus, PredictiveFit, PredictiveSettings
    from compfeat_core.gray.models.slow import DriftFocus, SlowFit, SlowSettings
    from compfeat_core.gray.models.sparse import SparseFit, SparseSettings
    from compfeat_core.gray.models.sprites import SpriteFit, SpriteFocus, SpriteSettings
    from compfeat_core.gray.models.variance import VarianceFit, VarianceSettings
    from compfeat_core.gray.models.wavelets import WaveletFit
    from compfeat_core.gray.models.whitening import WhiteningFit, WhiteningFocus
    from compfeat_core.gray.presenter import UnitFocus
    from compfeat_core.gray.stage import PooledFit
    from compfeat_core.gray.table.stage import ModelTable, ModelTableSettings
    from compfeat_core.images.corpus import Corpus
    from compfeat_core.images.settings import ImageSettings
    from compfeat_core.images.split import Split, SplitSettings
    from compfeat_core.parts.result import Parts
    from compfeat_core.parts.settings import PartFocus, PartSettings
    from compfeat_core.patches.mixture import Mixture
    from compfeat_core.patches.representatives import Patches
    from compfeat_core.patches.settings import MixtureSettings, PatchSettings
    from compfeat_core.pipeline.settings import Preset
    from compfeat_core.tasks.classify.result import Classes
    from compfeat_core.tasks.compare.result import Differences
    from compfeat_core.tasks.compare.settings import DifferenceRows, DifferenceSettings
    from compfeat_core.tasks.features.image_map import ImageMap
    from compfeat_core.tasks.features.settings import FeatureSettings
    from compfeat_core.tasks.find.figures import QueryFocus
    from compfeat_core.tasks.find.result import Hits
    from compfeat_core.tasks.find.settings import FindSettings
    from compfeat_core.tasks.read.presenter import EntryFocus
    from compfeat_core.tasks.read.settings import VocabularySettings
    from compfeat_core.tasks.read.vocabulary import Vocabulary
    from compfeat_core.tasks.restore.presenter import RestoreFocus
    from compfeat_core.tasks.restore.settings import RestoreSettings
    from compfeat_core.tasks.restore.stage import NoiseLevels
    from compfeat_core.tasks.sweep.settings import SweepSettings
    from compfeat_core.tasks.sweep.stage import Stability

    class SettingTypes(
        Preset,
        ImageSettings,
        SplitSettings,
        PartSettings,
        PatchSettings,
        MixtureSettings,
        UpdatingSettings,
        VocabularySettings,
        FindSettings,
        RestoreSettings,
        ScaleMixtureSettings,
        SparseSettings,
        SubspaceSettings,
        VarianceSettings,
        SlowSettings,
        BubbleSettings,
        PredictiveSettings,
        CellSettings,
        SpriteSettings,
        UnitCompositionSettings,
        ModelTableSettings,
        SearchSettings,
        DifferenceSettings,
        SweepSettings,
        FeatureSettings,
    ):
        """Gives mypy the type of each attribute of `run.settings`."""

    class FigureSettingTypes(
        Layout,
        GlyphLabels,
        Selection,
        Sorting,
        PartFocus,
        NoiseFocus,
        EntryFocus,
        QueryFocus,
        RestoreFocus,
        UnitFocus,
        WhiteningFocus,
        DriftFocus,
        SweepFocus,
        BarFocus,
        ContourFocus,
        BandFocus,
        SpriteFocus,
        DifferenceRows,
    ):
        """The same for `FigureSettings`."""

else:
    SettingTypes = FigureSettingTypes = object
