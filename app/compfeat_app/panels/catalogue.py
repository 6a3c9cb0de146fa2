"""What the topics add to the window. A result that has no panel here gets a tab for each of its stage's figures."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from compfeat_app.panels.classify import ClassesPanel
from compfeat_app.panels.compare import GroupsHeader, GroupsPanel
from compfeat_app.panels.compositions.lists import add_level
from compfeat_app.panels.compositions.panel import CompositionsPanel
from compfeat_app.panels.compositions.two_runs import TwoRunsPanel
from compfeat_app.panels.em import EmPanel
from compfeat_app.panels.features import FeaturesPanel
from compfeat_app.panels.figure_view import FigureTabs
from compfeat_app.panels.find import FindPanel
from compfeat_app.panels.gray import ModelView
from compfeat_app.panels.images import ImagesPanel
from compfeat_app.panels.parts import PartsPanel, SizeHeader
from compfeat_app.panels.patches import PatchesPanel
from compfeat_app.panels.preset_advice import Advice
from compfeat_app.panels.read.panel import VocabularyPanel
from compfeat_app.panels.restore import restore_panel
from compfeat_app.panels.sweep import SweepHeader
from compfeat_app.panels.view import StageView
from compfeat_app.session.runner import Runner
from compfeat_app.session.state import State
from compfeat_app.widgets.layouts import as_widget, column
from compfeat_core.compositions.hierarchy import Hierarchy
from compfeat_core.gray.stage import GrayFit
from compfeat_core.images.corpus import Corpus
from compfeat_core.images.samples import SAMPLES
from compfeat_core.parts.result import Parts
from compfeat_core.patches.mixture import Mixture
from compfeat_core.patches.representatives import Patches
from compfeat_core.pipeline import Stage
from compfeat_core.presentation import presenter_of
from compfeat_core.runtime.files import SAMPLE_PREFIX
from compfeat_core.tasks.classify.result import Classes
from compfeat_core.tasks.compare.result import Differences
from compfeat_core.tasks.features.image_map import ImageMap
from compfeat_core.tasks.find.result import Hits
from compfeat_core.tasks.read.vocabulary import Vocabulary
from compfeat_core.tasks.restore.stage import NoiseLevels
from compfeat_core.tasks.sweep.stage import Stability

PANELS: dict[type, Callable[[State, str], QWidget]] = {
    Corpus: ImagesPanel,
    Parts: PartsPanel,
    Patches: PatchesPanel,
    Mixture: EmPanel,
    Hierarchy: CompositionsPanel,
    Vocabulary: VocabularyPanel,
    Hits: FindPanel,
    NoiseLevels: restore_panel,
    GrayFit: ModelView,
    Differences: GroupsPanel,
    Classes: ClassesPanel,
    ImageMap: FeaturesPanel,
}
HEADERS: dict[type, Callable[[State], QWidget]] = {Parts: SizeHeader, Differences: GroupsHeader, Stability: SweepHeader}
"""Above the panel, and there before its result is."""

PAIRED_PANELS: dict[type, Callable[[State, Runner], QWidget]] = {Hierarchy: TwoRunsPanel}
"""For a presenter's `paired_step`."""

RUN_COMMANDS = {"add_level": ("One More &Level", "Ctrl+L", add_level)}
"""Entries of the Run menu: text, keys and action. They go on from the main result, once a run has learned it."""

PANEL_KEYS = {"R and W": "Mark a hit right or wrong"}
WATCHERS = (Advice,)
"""They follow the state for as long as the window is open."""

SAMPLE_TITLES = {SAMPLE_PREFIX + name: sample.title for name, sample in SAMPLES.items()}


def panel_for(state: State, stage: Stage) -> QWidget:
    """The stage's panel, which gives guidance until there is a result."""
    panel = next((PANELS[kind] for kind in stage.result.__mro__ if kind in PANELS), FigureTabs)
    guided = StageView(state, stage.name, lambda: panel(state, stage.name), presenter_of(stage).guidance)
    header = HEADERS.get(stage.result)
    return as_widget(column(header(state), guided, stretch=guided)) if header else guided
