"""The gray-level models, in the order of Williams (2018). A new model needs its module and one entry here."""

from compfeat_core.gray.model import GrayModel
from compfeat_core.gray.models import gsm, ica, isa, sparse, tica, variance, wavelets

_IN_ORDER: tuple[GrayModel, ...] = (
    wavelets.Wavelets(),
    gsm.ScaleMixture(),
    ica.Ica(),
    sparse.SparseCoding(),
    isa.Subspaces(),
    tica.Topographic(),
    variance.VarianceComponents(),
)

MODELS: dict[str, GrayModel] = {model.name: model for model in _IN_ORDER}
