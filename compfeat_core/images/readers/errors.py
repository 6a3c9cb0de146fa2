"""What to tell the user when a decoder fails."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import UnidentifiedImageError

from compfeat_core.errors import Cancelled, CompfeatError


@contextmanager
def plain_reasons() -> Iterator[None]:
    """Decoders raise every kind of exception. Turn each into a CompfeatError that holds a short reason."""
    try:
        yield
    except (CompfeatError, Cancelled):
        raise
    except UnidentifiedImageError as error:
        raise CompfeatError("damaged, or not an image in a format that can be read") from error
    except MemoryError as error:
        raise CompfeatError("too large for the memory that is free") from error
    except Exception as error:
        if isinstance(error, OSError) and error.filename is not None:
            raise CompfeatError(f"unreadable: {error.strerror}") from error
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise CompfeatError("too large to unpack in the folder for temporary files") from error
        detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        raise CompfeatError(f"damaged or cut short; its decoder says: {detail}") from error
