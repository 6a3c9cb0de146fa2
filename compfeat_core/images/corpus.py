"""The quantized images that every later stage learns from."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from itertools import groupby, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from compfeat_core.errors import CompfeatError
from compfeat_core.images.readers.file_kinds import ARRAY, FILM, container_kind, named_as_image
from compfeat_core.images.readers.location import ImageLocation
from compfeat_core.pipeline import ImageArray
from compfeat_core.runtime.files import Paths
from compfeat_core.runtime.job import blocks

IMAGES_PER_SHARD = 256
NO_GROUP = "images"
UNLABELLED = ""
PER_IMAGE_TUPLES = ("names", "paths", "hashes", "groups", "unit_names", "members")
PER_IMAGE_ARRAYS = ("pages", "shapes", "boxes", "corrections", "origins")


class BinaryView(NamedTuple):
    """An image may be held as several: each octave of its pyramid, at each of its cuts."""

    octave: int = 0
    """How many times the image was halved."""
    cut: int = 0
    """Steps from the threshold: above 0, only the lighter parts stay white."""

    def sides(self, sides: ArrayLike) -> np.ndarray:
        """Its height or width, or an array of them, for those of the image."""
        return np.maximum(np.right_shift(sides, self.octave), 1)


PLAIN = BinaryView()


def views_for(scales: int, cuts: int) -> list[BinaryView]:
    """In the order in which they are stored. The first is the image itself."""
    steps = sorted(range(-(cuts // 2), cuts // 2 + 1), key=abs)
    return [BinaryView(octave, cut) for octave in range(scales) for cut in steps]


class NoSuchImage(CompfeatError, IndexError):
    pass


@dataclass(frozen=True)
class SkippedImage:
    name: str
    reason: str


def _nothing() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Corpus:
    """n images as packed bits, and where each came from. Black is 0 and white is `gray_levels` − 1."""

    names: tuple[str, ...]
    paths: Paths
    """Each image's file: absolute, or "sample:natural/camera.png"; empty for an image given as an array."""
    hashes: tuple[str, ...]
    """The SHA-256 of each image's file, in hexadecimal."""
    pages: np.ndarray
    """(n,) each image's place in its file, from 0."""
    shapes: np.ndarray
    """(n, 2) height and width."""
    boxes: np.ndarray
    """(n, 4) top, left, height and width of the part of the upright source that each image shows, in its pixels."""
    gray_levels: int
    shards: tuple[np.ndarray, ...]
    """The output of `pack`, end to end, IMAGES_PER_SHARD images to a shard."""
    skipped: tuple[SkippedImage, ...] = ()
    scales: int = 1
    cuts: int = 1
    """Each image's bytes hold all its `views`, one after another."""
    notices: tuple[str, ...] = ()
    """Sentences on what was corrected, assumed or passed over."""
    groups: tuple[str, ...] = ()
    """Each image's group, or UNLABELLED. This and the next five are filled in when they are left empty."""
    unit_names: tuple[str, ...] = ()
    """Each image's unit, where the table of groups names it; otherwise empty."""
    members: tuple[str, ...] = ()
    """Each image's name within its archive, or its index in `arrays`; otherwise empty."""
    corrections: np.ndarray = field(default_factory=_nothing)
    """(n,) the flags of `Correction`. Boxes are in the pixels of the source so corrected."""
    origins: np.ndarray = field(default_factory=_nothing)
    """(n,) equal for the pages of one document, and for the frames of one shot."""
    previous: np.ndarray = field(default_factory=_nothing)
    """(n,) the index of the frame just before, in the same shot and of the same size; or −1."""
    arrays: tuple[ImageArray, ...] = field(default=(), metadata={"stored_as": "given"})
    """The images themselves, if they came as arrays."""
    misread: bool | None = None
    """Whether an earlier release may have read the sources wrongly. Its files lack this, so opening decides."""

    def __post_init__(self) -> None:
        usual = {
            "groups": lambda: (NO_GROUP,) * len(self),
            "unit_names": lambda: ("",) * len(self),
            "members": lambda: ("",) * len(self),
            "corrections": lambda: np.zeros(len(self), np.int64),
            "origins": lambda: number_keys(path or image for image, path in enumerate(self.paths)),
            "previous": lambda: np.full(len(self), -1),
        }
        for name, make in usual.items():
            if not len(getattr(self, name)):
                object.__setattr__(self, name, make())

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def views(self) -> list[BinaryView]:
        return views_for(self.scales, self.cuts)

    def pixels(self, image: int, view: BinaryView = PLAIN, rows: slice = slice(None)) -> np.ndarray:
        """(height, width) uint8. A negative index counts from the end, as in `names`."""
        planes = np.unpackbits(self.planes(image, view)[:, rows], axis=2, count=view.sides(self.shapes[image, 1]))
        return planes[0] if self.gray_levels == 2 else planes[0] + planes[1]

    def planes(self, image: int, view: BinaryView = PLAIN) -> np.ndarray:
        """(gray levels − 1, height, bytes) packed bits."""
        packed = self._bytes(image, self.views.index(view), 1)
        return packed.reshape(self.gray_levels - 1, max(int(self.shapes[image, 0]) >> view.octave, 1), -1)

    def shades(self, image: int, view: BinaryView = PLAIN) -> np.ndarray:
        """(height, width) float32, from black 0 to white 1."""
        return self.pixels(image, view).astype(np.float32) / (self.gray_levels - 1)

    def packed(self, image: int) -> np.ndarray:
        """The bytes of one image: the output of `pack` for each of its views."""
        return self._bytes(image, 0, len(self.views))

    def _bytes(self, image: int, first_view: int, views: int) -> np.ndarray:
        if not isinstance(image, int | np.integer) or not -len(self) <= image < len(self):
            raise NoSuchImage(f"There is no image of index {image!r}: they run from 0 to {len(self) - 1:,}.")
        shard, place = divmod(int(image) % len(self), IMAGES_PER_SHARD)
        starts, first = self.byte_starts[shard], place * len(self.views) + first_view
        return self.shards[shard][starts[first] : starts[first + views]]

    def location(self, image: int) -> ImageLocation:
        """Where the image's source is."""
        path, member = self.paths[image], self.members[image]
        return ImageLocation(path, member, self.arrays[int(member)] if member and not path else None)

    @cached_property
    def group_names(self) -> tuple[str, ...]:
        """In the order in which they first come; but numbers that come shuffled, as labels do, are sorted."""
        labels = [group for group in self.groups if group != UNLABELLED]
        names = tuple(dict.fromkeys(labels))
        shuffled = all(map(str.isdecimal, names)) and sum(1 for _ in groupby(labels)) > len(names)
        return tuple(sorted(names, key=lambda name: (len(name), name))) if shuffled else names

    @cached_property
    def group_numbers(self) -> np.ndarray:
        """(n,) indices into `group_names`; −1 for an unlabelled image."""
        numbers = {name: number for number, name in enumerate(self.group_names)}
        return np.array([numbers.get(name, -1) for name in self.groups], np.int64)

    @cached_property
    def containers(self) -> set[str]:
        """Which of FILM and ARRAY it was read from, as far as names tell."""
        if self.arrays:
            return {ARRAY}
        files = [member or path for path, member in zip(self.paths, self.members, strict=True)]
        only_pictures = all(map(named_as_image, {name.rpartition(".")[2] for name in files}))  # quick to tell
        return set() if only_pictures else set(map(container_kind, set(files)))

    @property
    def has_film(self) -> bool:
        """Whether any image is a frame, by its file's name or by following another."""
        return FILM in self.containers or bool((self.previous >= 0).any())

    @cached_property
    def stated_units(self) -> np.ndarray:
        """(n,) from 0: the units that are known without a look at the pixels, by their names or their origins."""
        return number_keys(name or origin for name, origin in zip(self.unit_names, self.origins.tolist(), strict=True))

    @cached_property
    def units(self) -> np.ndarray:
        """(n,) from 0, equal for images that cannot test each other: of one stated unit, or copies or near copies.

        It takes a millisecond or two for each image, so only what needs independent images asks for it.
        """
        from compfeat_core.images.near_copies import join_near_copies, merge_units  # imports SciPy

        named, units = np.array([bool(name) for name in self.unit_names]), self.stated_units
        first: dict[tuple[int, bytes], int] = {}
        twins = np.array(
            [
                first.setdefault((width, sha256(self.packed(image).data).digest()), image)
                for image, width in enumerate(self.shapes[:, 1].tolist())
            ]
        )
        units = merge_units(units, np.array([units, units[twins]])[:, ~(named & named[twins])])
        return number_keys(join_near_copies(self.shades, units, named).tolist())

    def sequences(self) -> list[np.ndarray]:
        """The indices of each run of two or more consecutive frames of one shot."""
        runs: dict[int, list[int]] = {}
        for image in np.flatnonzero(self.previous >= 0).tolist():
            before = int(self.previous[image])
            runs[image] = runs.pop(before, [before])
            runs[image].append(image)
        return [np.array(run) for run in sorted(runs.values())]

    @cached_property
    def byte_starts(self) -> list[np.ndarray]:
        """For each shard, where each view of each of its images starts, and then where the shard ends."""
        heights, widths = np.array([view.sides(self.shapes) for view in self.views], np.int64).T
        sizes = (self.gray_levels - 1) * heights * ((widths + 7) // 8)
        return [np.append(0, sizes[shard].cumsum()) for shard in blocks(len(self), IMAGES_PER_SHARD)]

    def subset(self, images: Sequence[int] | np.ndarray) -> "Corpus":
        """`images` are indices, or a mask (n,)."""
        chosen = np.arange(len(self))[np.asarray(images, None if len(images) else np.int64)]
        if np.array_equal(chosen, np.arange(len(self))):
            return self
        moved = np.full(len(self) + 1, -1)  # the last is for "none"
        moved[chosen] = np.arange(len(chosen))
        previous = moved[self.previous[chosen]]
        parts = {name: getattr(self, name)[chosen] for name in PER_IMAGE_ARRAYS}
        parts |= {name: tuple(getattr(self, name)[i] for i in chosen) for name in PER_IMAGE_TUPLES}
        return replace(
            self,
            **parts,
            previous=np.where(previous < np.arange(len(chosen)), previous, -1),
            shards=make_shards(self.packed(i) for i in chosen),
        )

    @classmethod
    def from_arrays(cls, images: Sequence[np.ndarray], gray_levels: int = 2, groups: Sequence[str] = ()) -> "Corpus":
        """A corpus of images (height, width) that are quantized already."""
        shapes = np.array([image.shape for image in images], np.int64).reshape(-1, 2)
        return cls(
            names=tuple(f"image {number}" for number in range(1, len(images) + 1)),
            paths=("",) * len(images),
            hashes=("",) * len(images),
            pages=np.zeros(len(images), np.int64),
            shapes=shapes,
            boxes=np.hstack([np.zeros_like(shapes), shapes]),
            gray_levels=gray_levels,
            shards=make_shards(pack(image, gray_levels) for image in images),
            groups=tuple(groups),
            misread=False,
        )


def number_keys(keys: Iterable[Hashable]) -> np.ndarray:
    """A number for each key, from 0 in the order in which they first come."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)


def pack(pixels: np.ndarray, gray_levels: int) -> np.ndarray:
    """Flat bytes: one bit plane for "above 0" and, if ternary, one for "above 1"; each row padded to a whole byte."""
    return np.concatenate([np.packbits(pixels > level, axis=1).ravel() for level in range(gray_levels - 1)])


def pack_views(views: Iterable[np.ndarray], gray_levels: int) -> np.ndarray:
    """The bytes of one image, from its views."""
    return np.concatenate([pack(view, gray_levels) for view in views])


def make_shards(packed: Iterable[np.ndarray]) -> tuple[np.ndarray, ...]:
    """Join the bytes of the images, IMAGES_PER_SHARD to an array."""
    images = iter(packed)
    return tuple(np.concatenate(batch) for batch in iter(lambda: list(islice(images, IMAGES_PER_SHARD)), []))
