"""Pages of made-up handwriting, in which the place of every word is known."""

import numpy as np
from PIL import Image, ImageDraw

SIZE = (40, 110)


def scribble(seed):
    """(points, 2) a stroke's x and y, within SIZE."""
    random = np.random.default_rng(seed)
    return np.column_stack([np.linspace(9, 101, 14) + random.uniform(-6, 6, 14), random.uniform(3, 37, 14)])


def page_of(words, stretches=None):
    """A page (h, w) uint8 with the words in rows of three, and each one's left, top, width and height."""
    page, boxes = Image.new("L", (500, 520), 235), []
    for place, points in enumerate(words):
        stretch = (stretches or {}).get(place, 1)
        left, top = 20 + 155 * (place % 3) + place % 5, 20 + 61 * (place // 3) + place % 4
        ImageDraw.Draw(page).line([(left + x * stretch, top + y) for x, y in points], 30, 3, "curve")
        boxes.append((left, top, round(SIZE[1] * stretch), SIZE[0]))
    return np.asarray(page), boxes


def write_pages(folder):
    """Two pages, and the boxes of the one word that recurs. Its last two copies are narrower and wider."""
    folder.mkdir()
    copies = []
    for number, stretches in enumerate([{4: 1, 17: 1}, {0: 1, 10: 0.85, 23: 1.15}]):
        words = [scribble(0 if place in stretches else 1 + 24 * number + place) for place in range(24)]
        page, boxes = page_of(words, stretches)
        Image.fromarray(page).save(folder / f"{number}.png")
        copies += [(f"{number}.png", *boxes[place]) for place in stretches]
    return copies


def overlap(hit, box):
    """Intersection over union of a hit and an (image, left, top, width, height)."""
    image, left, top, width, height = box
    across = min(hit.left + hit.width, left + width) - max(hit.left, left)
    down = min(hit.top + hit.height, top + height) - max(hit.top, top)
    both = max(across, 0) * max(down, 0) * (hit.image == image)
    return both / (hit.width * hit.height + width * height - both)


def all_found(hits, boxes, least=0.7):
    return all(any(overlap(hit, box) > least for hit in hits[: len(boxes)]) for box in boxes)
