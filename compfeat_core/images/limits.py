"""What is refused before it is decoded."""

from compfeat_core.errors import CompfeatError

MIN_SIDE = 3
MAX_PIXELS = 300_000_000
MAX_IMAGES = 2_000_000
MAX_SPOOLED_BYTES = 64_000_000
"""What has to be unpacked before it can be read goes to a temporary file if it is larger."""
MAX_EXPANSION = 200
FREE_BYTES = 256_000_000
"""What unpacks to less than this may have been packed to any degree."""


def check_size(height: int, width: int, after: str = "") -> None:
    """Refuse an image that is too small or too large. `after` follows its size in the message."""
    if min(height, width) >= MIN_SIDE and height * width <= MAX_PIXELS:
        return
    size = f"{width:,}×{height:,} pixels{after}"
    if min(height, width) < MIN_SIDE:
        raise CompfeatError(f"too small: {size}, and a patch needs {MIN_SIDE}×{MIN_SIDE}")
    raise CompfeatError(f"too large: {size}, and the limit is {MAX_PIXELS // 1_000_000} megapixels")


def check_expansion(unpacked: int, packed: int) -> None:
    """Refuse a file of `packed` bytes that claims to unpack to far more."""
    if unpacked > max(FREE_BYTES, MAX_EXPANSION * packed):
        raise CompfeatError(
            f"too large: it claims to unpack from {packed:,} bytes to {unpacked / 1e9:,.1f} GB, "
            f"and the limit is {MAX_EXPANSION} times its size"
        )


def check_count(images: int) -> None:
    """Refuse a corpus of too many images."""
    if images > MAX_IMAGES:
        raise CompfeatError(f"There are more than {MAX_IMAGES:,} images, which is the limit: choose a smaller folder.")


def check_claimed_count(images: int) -> None:
    """Of one file, whose neighbours may still be read."""
    if images > MAX_IMAGES:
        raise CompfeatError(f"too large: it claims {images:,} images, and the limit is {MAX_IMAGES:,}")
