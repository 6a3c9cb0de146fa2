"""A sheet that moves, as a GIF or a film. Each frame is drawn just as a still is."""

import io
from collections.abc import Callable, Iterator
from typing import BinaryIO

from PIL import Image

from compfeat_core.errors import CompfeatError
from compfeat_core.figures.layout import Layout
from compfeat_core.figures.sheets import Sheet
from compfeat_core.runtime.files import EXPORT_MARK
from compfeat_core.runtime.job import checkpoint

FILM_SUFFIXES = (".gif", ".mp4")
SCREEN_DPI = 150
"""Unless another is asked for: the default is meant for print."""
MAX_PIXELS = 4096 * 2304
BT709, SRGB, LIMITED = 1, 13, 1
"""FFmpeg's codes for a matrix and primaries, a transfer and a range."""


def write_film(
    sheet: Sheet, file: BinaryIO, suffix: str, layout: Layout, png: Callable[[Sheet, Layout], bytes]
) -> None:
    """`png` draws a still."""
    if not (animation := sheet.animation):
        raise CompfeatError(f"“{sheet.title}” does not move: choose PNG, SVG or PDF.")
    layout = layout.changed(dpi=layout.altered.get("dpi", SCREEN_DPI))

    def frames() -> Iterator[Image.Image]:
        size = None
        for frame in range(animation.frames):
            checkpoint()
            drawn = Image.open(io.BytesIO(png(sheet.at(frame), layout)))
            size = size or (drawn.width + drawn.width % 2, drawn.height + drawn.height % 2)  # as H.264 needs
            if size[0] * size[1] > MAX_PIXELS:
                raise CompfeatError(f"Frames of {size[0]:,}×{size[1]:,} pixels are too large: lower the resolution.")
            page = Image.new("RGB", size, "white")
            page.paste(drawn)
            yield page

    (_gif if suffix == ".gif" else _mp4)(frames(), animation.rate, file)


def _gif(frames: Iterator[Image.Image], rate: int, file: BinaryIO) -> None:
    next(frames).save(
        file, "GIF", save_all=True, append_images=frames, duration=1000 / rate, loop=0, comment=EXPORT_MARK
    )


def _mp4(frames: Iterator[Image.Image], rate: int, file: BinaryIO) -> None:
    import av

    with av.open(file, "w", format="mp4") as film:
        film.metadata["comment"] = EXPORT_MARK
        stream = film.add_stream("h264", rate, options={"crf": "16"})
        codec = stream.codec_context
        # Players guess at colours that are not tagged, and guess differently for large frames than for small.
        codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range = BT709, BT709, SRGB, LIMITED
        for frame in frames:
            if not codec.is_open:
                codec.width, codec.height = frame.size
            film.mux(stream.encode(av.VideoFrame.from_image(frame).reformat(format="yuv420p", dst_colorspace="ITU709")))
        film.mux(stream.encode())
