"""The settings of the comparison of groups, and of its figure."""

from compfeat_core.pipeline import Options, Seeded, setting


class DifferenceSettings(Seeded):
    significance: float = setting(
        0.01,
        "Significance",
        "The risk of reporting any difference at all between groups that have none.",
        low=0.001,
        high=0.2,
    )
    compare_by: str = setting(
        "compositions",
        "Compare by",
        "What to count in each image: the thesis's compositions, or parts and wholes.",
        choices=("compositions", "parts"),
    )


class DifferenceRows(Options):
    """How many rows the figure of the differences has."""

    top_differences: int = setting(
        0, "Rows", "Draw so many of the most telling compositions; a CSV has all.", high=1000, zero="as fit", quota=True
    )
