"""Every setting of a run, under one flat set of names."""

from dataclasses import dataclass, replace
from typing import Any, Self

from compfeat_core.compositions.settings import SearchSettings
from compfeat_core.experiment.split import SplitSettings
from compfeat_core.gray.composing import ComposingSettings
from compfeat_core.gray.models.gsm import ScaleMixtureSettings
from compfeat_core.gray.models.ica import IcaSettings
from compfeat_core.gray.models.isa import SubspaceSettings
from compfeat_core.gray.models.sparse import SparseSettings
from compfeat_core.gray.models.tica import TopographicSettings
from compfeat_core.gray.models.variance import VarianceSettings
from compfeat_core.images.settings import IMAGE_PRESETS, ImageSettings
from compfeat_core.options import setting
from compfeat_core.patches.codes import PatchFormat
from compfeat_core.patches.representatives import check_format
from compfeat_core.patches.settings import MixtureSettings, PatchSettings
from compfeat_core.updating.settings import UpdatingSettings
from compfeat_core.vocabulary.settings import VocabularySettings

PRESETS: dict[str, dict[str, Any]] = {
    "natural": IMAGE_PRESETS["natural"],
    "handwriting": {**IMAGE_PRESETS["handwriting"], "patches": "thesis"},
    "typeset": {**IMAGE_PRESETS["typeset"], "patches": "thesis"},
    "thesis": {**IMAGE_PRESETS["thesis"], "patch_images": 100, "em": "online"},
}
DEFAULT_ORDER = {"levels": 8, "doubling": 32}


@dataclass(frozen=True, kw_only=True)
class Settings(
    ComposingSettings,
    VarianceSettings,
    TopographicSettings,
    SparseSettings,
    SubspaceSettings,
    IcaSettings,
    ScaleMixtureSettings,
    VocabularySettings,
    UpdatingSettings,
    SplitSettings,
    SearchSettings,
    MixtureSettings,
    PatchSettings,
    ImageSettings,
):
    """Make them with `Settings().changed(kind="typeset", ...)`, which applies presets as the flags do."""

    kind: str = setting(
        "natural",
        "Kind of images",
        "A preset for photographs, handwriting or print, or the thesis's own settings.",
        choices=tuple(PRESETS),
    )

    def changed(self, **changes: Any) -> Self:
        """These settings with `changes`, and with whatever follows from them and is not itself among them."""
        declared, changes = self.declared(), self._checked(changes)
        implied: dict[str, Any] = {}
        if "kind" in changes:
            implied |= {name: declared[name].default for preset in PRESETS.values() for name in preset}
            implied |= PRESETS[changes["kind"]]
        if "max_side" in changes:
            implied["stroke_width"] = 0
        if changes.get("search", self.search) != self.search:
            implied["levels"] = DEFAULT_ORDER[changes["search"]]
        format = PatchFormat(changes.get("patch_size", self.patch_size), changes.get("gray_levels", self.gray_levels))
        if format != PatchFormat():
            implied["patches"] = "learn"
        settings = replace(self, **implied | changes)
        check_format(format, settings)
        return settings
