"""The one list of stages, each after those that it needs. docs/adding-a-stage.md says how to write one."""

STAGES = (
    "compfeat_core.images.stages:IMAGES",
    "compfeat_core.images.stages:SPLIT",
    "compfeat_core.patches.stages:PATCHES",
    "compfeat_core.patches.stages:MIXTURE",
    "compfeat_core.compositions.stages:LEVELS",
    "compfeat_core.compositions.stages:VALIDATION",
    "compfeat_core.updating.stage:MODEL",
    "compfeat_core.vocabulary.stage:VOCABULARY",
    "compfeat_core.finding.stage:FINDING",
    "compfeat_core.gray.models.wavelets:WAVELETS",
    "compfeat_core.gray.models.gsm:GSM",
    "compfeat_core.gray.models.ica:ICA",
    "compfeat_core.gray.models.sparse:SPARSE",
    "compfeat_core.gray.models.isa:ISA",
    "compfeat_core.gray.models.tica:TICA",
    "compfeat_core.gray.models.variance:VARIANCE",
    "compfeat_core.gray.composing_stage:UNIT_COMPOSITIONS",
    "compfeat_core.analysis.differences_stage:DIFFERENCES",
    "compfeat_core.analysis.stability_stage:STABILITY",
    "compfeat_core.features.stage:MAP",
)
