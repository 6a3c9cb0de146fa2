"""The settings of the search and of sparsening."""

from fractions import Fraction

from compfeat_core.pipeline import Options, setting


def _by_pixels(settings: "SearchSettings") -> bool:
    return settings.search != "doubling" and settings.sparsen != "statistical"


class SparsenSettings(Options):
    sparsen: str = setting(
        "thesis",
        "Sparsening",
        "How neighbours are found: by pixels, as in the thesis's figures or in its printed equation 11, "
        "or by how they fire.",
        choices=("thesis", "printed", "statistical"),
        when=lambda settings: settings.search != "doubling",
    )
    radius: Fraction = setting(
        Fraction(0),
        "Radius",
        "Compositions whose pixels are closer than this are neighbours. Automatic is one over the patch's side.",
        high=1,
        zero="automatic",
        slider=True,
        when=_by_pixels,
    )
    penalty: Fraction = setting(
        Fraction(1, 2),
        "Penalty",
        "The distance charged for a cell that the other composition lacks.",
        high=1,
        slider=True,
        when=_by_pixels,
    )
    similarity: float = setting(
        0.3,
        "Similarity",
        "Statistical sparsening drops a composition when a better one overlaps more than this share of its firings.",
        low=0.01,
        high=1,
        slider=True,
        when=lambda settings: settings.search != "doubling" and settings.sparsen == "statistical",
    )
    min_count: float = setting(
        0.0,
        "Least count",
        "Drop a composition that is expected fewer times than this in the corpus; 5 removes most noise.",
        high=1_000_000,
    )

    def radius_for(self, side: int) -> Fraction:
        """Automatic is the step from one edge to the next, for patches of that side."""
        return self.radius or Fraction(1, side)


class Strategy(Options):
    """What the searches of every first layer share."""

    search: str = setting(
        "levels",
        "Search",
        "Try every pair of kept parts at each level; double the size at each step, to reach long structures; "
        "or grow only the best compositions, so that deep levels cost no more than shallow ones.",
        choices=("levels", "doubling", "local"),
    )
    chance: str = setting(
        "parts",
        "Chance",
        "What a coincidence must beat: its two parts taken as independent, or also a model of the levels below, "
        "which is updated after each level.",
        choices=("parts", "model"),
    )


class SearchSettings(Strategy, SparsenSettings):
    levels: int = setting(
        8, "Highest level", "The most patches in a composition: level 4 has those of four.", low=2, high=64
    )
