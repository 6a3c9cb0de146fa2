"""The size of a figure on paper, and of its text."""

from typing import Self

from compfeat_core.pipeline import Options, setting

PAGE_WIDTH, PAGE_HEIGHT, ANY_HEIGHT = 210, 247.0, 1_000_000
"""In millimetres."""
SLIDE = {"width": 338.67, "height": 190.5, "font_size": 14}
"""13⅓ by 7½ inches, the usual size of a 16:9 slide."""


class Layout(Options):
    """The settings that every figure has."""

    width: float = setting(170.0, "Width (mm)", "85 fills one column of a paper, and 170 two.", low=30, high=1000)
    height: float = setting(
        0.0, "Height limit (mm)", "A figure says what it left out to fit.", high=ANY_HEIGHT, zero="a page"
    )
    slide: bool = setting(False, "16:9 slide", "A slide's width and height, and by default 14 pt type.")
    font_size: float = setting(8.0, "Font size (pt)", "The size of the figure's text on paper.", low=4, high=36)
    dpi: int = setting(300, "Resolution (dpi)", "Pixels per inch of a PNG.", low=50, high=1200)
    columns: int = setting(0, "Columns", "Glyphs in a row of a grid.", high=100, zero="as fit")
    caption: str = setting("", "Caption", "Text under the figure, in place of its own sentence.")
    titles: bool = setting(True, "Title and caption", "Leave these out when the paper sets its own.")

    def settled(self) -> Self:
        """With the sizes that a slide or a page stands for. A poster's page is as much taller as it is wider."""
        if self.slide:
            return self.changed(**SLIDE | {"font_size": self.altered.get("font_size", SLIDE["font_size"])})
        return self.changed(height=self.height or PAGE_HEIGHT * max(1, self.width / PAGE_WIDTH))
