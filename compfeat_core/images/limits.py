"""What is refused before it is decoded."""

from compfeat_core.errors import CompfeatError

MIN_SIDE = 3
MAX_PIXELS = 300_000_000
MAX_IMAGES = 2_000_000


def check_size(height: int, width: int, after: str = "") -> None:
    size = f"{width:,}×{height:,} pixels{after}"
    if min(height, width) < MIN_SIDE:
        raise CompfeatError(f"too small: {size}, and a patch needs {MIN_SIDE}×{MIN_SIDE}")
    if height * width > MAX_PIXELS:
        raise CompfeatError(f"too large: {size}, and the limit is {MAX_PIXELS // 1_000_000} megapixels")


def check_count(images: int) -> None:
    if images > MAX_IMAGES:
        raise CompfeatError(f"There are more than {MAX_IMAGES:,} images, which is the limit: choose a smaller folder.")
