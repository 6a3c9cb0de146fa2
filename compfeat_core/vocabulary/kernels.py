"""The parser's inner loops. Images come padded with PAD blank pixels; a "shape" here is one of `templates.Packed`."""

import heapq
from typing import Any

import numpy as np
from numba.extending import intrinsic

from compfeat_core.compiled import kernel

PAD = 12
PLACE_BITS, SHAPE_BITS = 24, 16
EFFORT_PER_INK, MIN_EFFORT = 2500, 5_000_000
"""Pixels that a parse may compare before it settles for primitives. In dense texture everything fits everywhere."""
PRIMITIVE_PIXELS = 9


@intrinsic
def popcount(_: Any, word: Any) -> Any:
    from numba import int64

    return int64(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@kernel()
def blank_blocks(ink: np.ndarray) -> np.ndarray:
    """(h × w, 2) uint64 for the 8×8 block below and right of each pixel: where there is no ink, and none beside."""
    height, width = ink.shape
    blanks = np.empty((height * width, 2), np.uint64)
    below = np.zeros((width, 2), np.uint64)
    for row in range(height - 1, -1, -1):
        up, down = max(row - 1, 0), min(row + 1, height - 1)
        here, tall = 0, 0
        for column in range(width - 1, 0, -1):
            here = (here << 1 | ink[row, column]) & 0xFF
            tall = (tall << 1 | ink[up, column - 1] | ink[row, column - 1] | ink[down, column - 1]) & 0x3FF
            near = (tall | tall >> 1 | tall >> 2) & 0xFF
            below[column, 0] = below[column, 0] << np.uint64(8) | np.uint64(here)
            below[column, 1] = below[column, 1] << np.uint64(8) | np.uint64(near)
            blanks[row * width + column, 0] = ~below[column, 0]
            blanks[row * width + column, 1] = ~below[column, 1]
    return blanks


@kernel()
def gain_at(levels: np.ndarray, width: int, place: int, pixels: np.ndarray, first: int, last: int, rival: int) -> int:
    """What a match adds to the log likelihood. `levels` is flat: −1 off the ink, else its best explanation yet."""
    gain = 0
    for pixel in range(np.uint64(first), np.uint64(last)):  # unsigned indices spare the test for negative ones
        level = levels[np.uint64(place + pixels[pixel, 0] * width + pixels[pixel, 1])]
        blank = level < 0
        gain += (1 - blank) * max(0, pixels[pixel, 2] - max(level, rival)) - blank * pixels[pixel, 3]
    return gain


@kernel()
def sift(
    blank: np.ndarray,
    bare: np.ndarray,
    count: int,
    mask: Any,
    missing: int,
    strays: int,
    flags: np.ndarray,
    passed: np.ndarray,
) -> int:
    """Put in `passed` which of `count` blocks fit a mask, and say how many. The first loop is kept fit for SIMD."""
    for index in range(count):
        flags[index] = (popcount(mask & blank[index]) <= missing) & (popcount(mask & bare[index]) <= strays)
    flags[count : count + 8] = 0
    words = flags[: (count + 7) // 8 * 8].view(np.uint64)
    kept = 0
    for word in range(len(words)):
        if words[word]:
            for index in range(8 * word, 8 * word + 8):
                passed[kept] = index
                kept += flags[index]
    return kept


@kernel()
def parse(ink: np.ndarray, shapes: Any, order: np.ndarray, rival: int) -> tuple[np.ndarray, np.ndarray]:
    """Accept matches best first, and give them with (h, w) the match that owns each pixel, or −1.

    Matches are (m, 5): shape, top, left, gain, and how many of its pixels an earlier match had explained.

    `order` lists the shapes to try, by falling greatest gain. A shape is looked for only once no waiting match
    can beat it, and only on ink still unexplained, so the small ones, which fit everywhere, cost little.
    """
    frames, limits, pixel_starts, pixels, block_starts, blocks, masks = shapes
    height, width = ink.shape
    blanks = blank_blocks(ink)
    levels = np.empty(height * width, np.int16)
    owners = np.full(height * width, -1, np.int32)
    free = np.empty(height * width, np.int32)
    free_count = 0
    for row in range(height):
        for column in range(width):
            levels[row * width + column] = ink[row, column] - 1
            free[free_count] = row * width + column
            free_count += ink[row, column]
    around = np.empty((2, free_count), np.uint64)
    flags, passed = np.empty(free_count + 8, np.uint8), np.empty(free_count + 8, np.int32)
    found = np.empty((free_count, 5), np.int32)
    found_count, listed_at = 0, -1 << 30
    effort_left = MIN_EFFORT + EFFORT_PER_INK * free_count
    waiting = [0]  # an item tells Numba the type
    waiting.pop()

    for turn in range(len(order) + 1):
        to_beat = limits[order[turn], 0] if turn < len(order) else 0
        while waiting and -(waiting[0] >> PLACE_BITS + SHAPE_BITS) >= to_beat:
            key = heapq.heappop(waiting)
            shape, place = key >> PLACE_BITS & (1 << SHAPE_BITS) - 1, key & (1 << PLACE_BITS) - 1
            first, last = pixel_starts[shape], pixel_starts[shape + 1]
            gain = gain_at(levels, width, place, pixels, first, last, rival)
            effort_left -= last - first
            if gain < limits[shape, 1]:
                continue
            if gain < -(key >> PLACE_BITS + SHAPE_BITS):
                heapq.heappush(waiting, (-gain << SHAPE_BITS | shape) << PLACE_BITS | place)
                continue
            shared = 0
            for pixel in range(first, last):
                at = place + pixels[pixel, 0] * width + pixels[pixel, 1]
                shared += min(levels[at], pixels[pixel, 2]) > rival
                if 0 <= levels[at] < pixels[pixel, 2]:
                    levels[at], owners[at] = pixels[pixel, 2], found_count
            found[found_count, 0] = shape
            found[found_count, 1] = place // width - frames[shape, 2]
            found[found_count, 2] = place % width - frames[shape, 3]
            found[found_count, 3], found[found_count, 4] = gain, shared
            found_count += 1
        if turn == len(order):
            break

        if (found_count - listed_at) * 500 > free_count:  # listing the free ink anew pays only now and then
            kept = 0
            for index in range(free_count):
                place = free[index]
                if levels[place] == 0:
                    free[kept] = place
                    around[0, kept] = blanks[place - 4 * width - 4, 0]
                    around[1, kept] = blanks[place - 4 * width - 4, 1]
                    kept += 1
            free_count, listed_at = kept, found_count

        shape = order[turn]
        first, last = pixel_starts[shape], pixel_starts[shape + 1]
        first_block, last_block = block_starts[shape], block_starts[shape + 1]
        mask, most_missing, most_strays = masks[first_block], blocks[first_block, 2], limits[shape, 2]
        for index in range(sift(around[0], around[1], free_count, mask, most_missing, most_strays, flags, passed)):
            if effort_left < 0 and last - first > PRIMITIVE_PIXELS:
                break
            effort_left -= 4  # the bit tests
            place = free[passed[index]]
            missing, strays, fits = 0, 0, True
            for block in range(first_block, last_block):
                at = place + blocks[block, 0] * width + blocks[block, 1]
                if not 0 <= at < height * width:
                    fits = False
                    break
                missing += popcount(masks[block] & blanks[at, 0])
                strays += popcount(masks[block] & blanks[at, 1])
                if missing > blocks[block, 2] or strays > most_strays:
                    fits = False
                    break
            if not fits or levels[place] != 0:
                continue
            top, left = place // width - frames[shape, 2], place % width - frames[shape, 3]
            if top < 0 or left < 0 or top + frames[shape, 0] > height or left + frames[shape, 1] > width:
                continue
            gain = gain_at(levels, width, place, pixels, first, last, rival)
            effort_left -= last - first
            if gain >= limits[shape, 1]:
                heapq.heappush(waiting, (-gain << SHAPE_BITS | shape) << PLACE_BITS | place)
    return found[:found_count].copy(), owners.reshape(height, width)


@kernel()
def tally(ink: np.ndarray, owners: np.ndarray, found: np.ndarray, frames: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(2, pixels of all frames) how often each pixel of each shape held ink: its own or nobody's, and another's."""
    sums = np.zeros((2, starts[-1]), np.int32)
    for match in range(len(found)):
        shape, top, left = found[match, 0], found[match, 1], found[match, 2]
        at = starts[shape]
        for row in range(top, top + frames[shape, 0]):
            for column in range(left, left + frames[shape, 1]):
                owner = owners[row, column]
                sums[int(owner >= 0 and owner != match), at] += ink[row, column]
                at += 1
    return sums


@kernel()
def contacts(owners: np.ndarray, drop: int) -> np.ndarray:
    """(k, 2) pairs of matches whose pixels touch, or lie within `drop` of each other in a column. Some repeat."""
    height, width = owners.shape
    pairs: list[int] = []
    for row in range(height - PAD):
        for column in range(PAD, width - PAD):
            here = owners[row, column]
            if here < 0:
                continue
            gap = 1
            while gap < min(drop, PAD) and owners[row + gap, column] < 0:
                gap += 1
            beside, below = owners[row, column + 1], owners[row + gap, column]
            for there in (beside, below, owners[row + 1, column - 1], owners[row + 1, column + 1]):
                if there >= 0 and there != here:
                    pairs.extend((min(here, there), max(here, there)))
    return np.array(pairs, np.int32).reshape(-1, 2)


@kernel()
def side_by_side(boxes: np.ndarray, reach: int) -> np.ndarray:
    """(k, 2) the pairs of boxes that share some rows and have no more than `reach` columns between them.

    `boxes` is (n, 4) top, left, bottom and right, sorted by top.
    """
    pairs: list[int] = []
    for one in range(len(boxes)):
        for other in range(one + 1, len(boxes)):
            if boxes[other, 0] >= boxes[one, 2]:
                break
            if max(boxes[other, 1] - boxes[one, 3], boxes[one, 1] - boxes[other, 3]) <= reach:
                pairs.extend((one, other))
    return np.array(pairs, np.int32).reshape(-1, 2)


@kernel()
def disjoint(pairs: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """(k,) bool: the `pairs` (k, 2), in order, whose members are neither `taken` nor in a pair chosen before."""
    chosen = np.zeros(len(pairs), np.bool_)
    for index, (one, other) in enumerate(pairs):
        if not (taken[one] or taken[other]):
            chosen[index] = taken[one] = taken[other] = True
    for index, (one, other) in enumerate(pairs):
        if chosen[index]:
            taken[one] = taken[other] = False
    return chosen
