"""Remake the sample pages, the cut-outs and the covers: `python -m compfeat_resources.make_samples`."""

import math
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

FOLDER = Path(__file__).parent / "samples"
WIDTH, HEIGHT, MARGIN = 1275, 1650, 90  # US Letter at 150 dpi
OVERSAMPLE = 4  # so that letters land between pixels, as they do in a scan
GRAY_STEP = 17  # sixteen grays keep the files small
COVER = (480, 320)
FRAME, FRAMES = (192, 128), 60


def lines_of(text: str, font: ImageFont.FreeTypeFont, width: int) -> Iterator[str]:
    """The text wrapped to `width` pixels."""
    for paragraph in text.splitlines():
        line = ""
        for word in paragraph.split():
            if font.getlength(f"{line} {word}") > width:
                yield line
                line = ""
            line = f"{line} {word}".lstrip()
        yield line


def pages_of(text: str, font_file: str, em: int, leading: int) -> Iterator[Image.Image]:
    """`em` and `leading` are in pixels. The basic layout makes no ligatures, and is the same on every system."""
    font = ImageFont.truetype(FOLDER / "fonts" / font_file, em * OVERSAMPLE, layout_engine=ImageFont.Layout.BASIC)
    lines = list(lines_of(text, font, (WIDTH - 2 * MARGIN) * OVERSAMPLE))
    per_page = (HEIGHT - 2 * MARGIN) // leading
    for first in range(0, len(lines), per_page):
        page = Image.new("L", (WIDTH * OVERSAMPLE, HEIGHT * OVERSAMPLE), 255)
        draw = ImageDraw.Draw(page)
        for row, line in enumerate(lines[first : first + per_page]):
            draw.text((MARGIN * OVERSAMPLE, (MARGIN + row * leading) * OVERSAMPLE), line, font=font, fill=0)
        yield page.reduce(OVERSAMPLE).point(lambda value: round(value / GRAY_STEP) * GRAY_STEP)


def save_pages(sample: str, pages: list[Image.Image]) -> None:
    """Replace a sample's pages and its cover."""
    for old in (FOLDER / sample).glob("*.png"):
        old.unlink()
    for number, page in enumerate(pages, 1):
        page.save(FOLDER / sample / f"page-{number}.png", optimize=True, dpi=(150, 150))
    corner = MARGIN - 20
    pages[0].crop((corner, corner, corner + COVER[0], corner + COVER[1])).save(FOLDER / "covers" / f"{sample}.png")


def cut_out(file: str, box: tuple[int, int, int, int], size: tuple[int, int]) -> Image.Image:
    """The oval within `box` of a photograph."""
    with Image.open(FOLDER / "natural" / file) as photograph:
        oval, mask = photograph.convert("RGB").resize(size, Image.Resampling.LANCZOS, box), Image.new("L", size)
    ImageDraw.Draw(mask).ellipse((0, 0, size[0] - 1, size[1] - 1), 255)
    oval.putalpha(mask)
    return oval


def moving_cut_outs() -> Iterator[Image.Image]:
    """The frames of the sample `sprites`."""
    with Image.open(FOLDER / "natural" / "mountain7.jpg") as photograph:
        background = ImageOps.fit(photograph.convert("RGB"), FRAME)
    cup, cat = cut_out("coffee.png", (70, 10, 490, 395), (56, 52)), cut_out("chelsea.png", (85, 0, 395, 300), (56, 56))
    for number in range(FRAMES):
        frame, turn = background.copy(), 2 * math.pi * number / FRAMES
        for sprite, across, down in (
            (cup, -math.cos(2 * turn), math.sin(3 * turn)),
            (cat, math.cos(turn), math.sin(2 * turn + 1)),
        ):
            frame.paste(sprite, (round(68 + 64 * across), round(36 + 33 * down)), sprite)
        yield frame


def save_film(sample: str, frames: list[Image.Image]) -> None:
    """Replace a sample's film and its cover."""
    (FOLDER / sample).mkdir(exist_ok=True)
    with av.open(str(FOLDER / sample / "cut-outs.mp4"), "w") as film:
        stream = film.add_stream("h264", 12, options={"crf": "10"})
        stream.codec_context.width, stream.codec_context.height = frames[0].size
        for frame in [*map(av.VideoFrame.from_image, frames), None]:
            film.mux(stream.encode(frame))
    frames[0].save(FOLDER / "covers" / f"{sample}.png", optimize=True)


def cluttered_letters(count: int = 320, side: int = 64) -> Iterator[Image.Image]:
    """Frames that each hold one of five letters, at any place and of varied size and slant, among scraps of others."""
    random = np.random.default_rng(0)
    font = ImageFont.truetype(
        FOLDER / "fonts" / "LiberationSerif-Regular.ttf", 120, layout_engine=ImageFont.Layout.BASIC
    )

    def letter() -> Image.Image:
        large, size = Image.new("L", (128, 128)), int(random.integers(28, 38))
        ImageDraw.Draw(large).text((64, 104), random.choice(list("AGKRS")), 255, font, "ms", stroke_width=2)
        return large.rotate(random.normal(0, 5), Image.Resampling.BICUBIC).resize((size, size), Image.Resampling.BOX)

    for _ in range(count):
        frame = Image.new("L", (side, side), 255)
        scraps = [letter().crop((left, top, left + 9, top + 9)) for left, top in random.integers(5, 18, (8, 2))]
        for ink in [letter(), *scraps]:
            frame.paste(0, tuple(random.integers(0, side + 1 - ink.width, 2).tolist()), ink)
        yield frame.point(lambda value: round(value / GRAY_STEP) * GRAY_STEP)


def save_stack(sample: str, frames: list[Image.Image]) -> None:
    """One TIFF with a page for each frame, and a cover of the first few."""
    (FOLDER / sample).mkdir(exist_ok=True)
    frames[0].save(FOLDER / sample / "letters.tif", save_all=True, append_images=frames[1:], compression="tiff_deflate")
    cover = Image.new("L", COVER, 200)
    for number, frame in enumerate(frames[:24]):
        cover.paste(frame, (8 + number % 6 * 80, 8 + number // 6 * 80))
    cover.save(FOLDER / "covers" / f"{sample}.png", optimize=True)


def save_noisy(sample: str, sigma: float = 25) -> None:
    """Part of a photograph with white noise added, and a cover of it."""
    with Image.open(FOLDER / "natural" / "chelsea.png") as photograph:
        clean = np.asarray(photograph.convert("RGB").crop((100, 40, 400, 280)))
    noisy = Image.fromarray(np.random.default_rng(0).normal(clean, sigma).round().clip(0, 255).astype(np.uint8))
    (FOLDER / sample).mkdir(exist_ok=True)
    noisy.save(FOLDER / sample / "cat.png", optimize=True)
    ImageOps.fit(noisy, COVER, Image.Resampling.NEAREST).save(FOLDER / "covers" / f"{sample}.png", optimize=True)


def main() -> None:
    """Remake all that is not a photograph or a real film."""
    text = (FOLDER / "prose.txt").read_text(encoding="utf-8")
    save_pages("typeset", list(pages_of(text, "LiberationSerif-Regular.ttf", em=25, leading=33)))
    save_pages("handwriting", list(pages_of(text, "dkgIt.ttf", em=36, leading=52))[:4])
    with Image.open(FOLDER / "natural" / "mountain7.jpg") as photograph:
        ImageOps.fit(photograph, COVER).save(FOLDER / "covers" / "natural.png", optimize=True)
    save_film("sprites", list(moving_cut_outs()))
    save_stack("clutter", list(cluttered_letters()))
    save_noisy("noisy")
    with av.open(str(FOLDER / "video" / "cockatoo.mp4")) as film:
        ImageOps.fit(next(film.decode(video=0)).to_image(), COVER).save(FOLDER / "covers" / "video.png", optimize=True)


if __name__ == "__main__":
    main()
