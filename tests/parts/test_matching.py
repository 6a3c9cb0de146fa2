import itertools

import numpy as np
import pytest
from PIL import Image, ImageDraw

from compfeat_core.errors import CompfeatError
from compfeat_core.parts import matching
from compfeat_core.parts.shapes import describe_shapes, similarities
from tests.making import JOB


def by_brute_force(template, candidate, layout):
    """The score of the best of all the ways to place the sub-parts."""
    (height, width), parts = layout.owners.shape, len(layout.parents)
    own, fits = np.square(template).sum(), []
    room = list(np.ndindex(len(candidate) - height + 1, candidate.shape[1] - width + 1))
    for shifts in map(np.array, itertools.product(room, repeat=parts)):
        if (steps := abs(shifts - shifts[layout.parents])).max() <= 1:
            bent, cost = matching.bend(candidate, layout, shifts), layout.stiffness * steps.sum() / parts
            product, energy = ((bent * each).sum() for each in (template, bent))
            score = product / np.sqrt(own * (energy + matching.FAINT * own) / (1 + matching.FAINT)) - cost
            fits.append((product - layout.clutter * energy - cost * own, score))
    return max(fits)[1]


@pytest.mark.parametrize(("shape", "room"), [((4, 5), (1, 2)), ((2, 7), (2, 2)), ((6, 2), (3, 0))])
def test_the_match_is_the_best_by_brute_force(shape, room):
    random, layout = np.random.default_rng(sum(shape)), matching.lay_out(shape, (2, 2), 0.03, 0.3)
    template = random.normal(size=(*shape, 8)).astype(np.float32)
    candidates = random.normal(size=(2, *np.add(shape, room), 8)).astype(np.float32)
    expected = [by_brute_force(template, each, layout) for each in candidates]
    assert matching.match(template, matching.abreast(candidates), layout).scores == pytest.approx(expected, abs=1e-5)


def test_many_templates_score_as_each_does_alone():
    random, layout = np.random.default_rng(0), matching.lay_out((6, 9), (3, 3), 0.03, 0.3)
    templates, candidate = random.random((3, 6, 9, 8), np.float32), random.random((8, 12, 8), np.float32)
    templates /= np.sqrt(np.square(templates).sum(axis=(1, 2, 3), keepdims=True))
    energies = matching.energies_under(matching.abreast(candidate[None]), layout)
    alone = [matching.match(each, matching.abreast(candidate[None]), layout).scores[0] for each in templates]
    together = matching.best_fit(candidate, matching.abreast(templates), layout, 1, energies)
    assert together.scores == pytest.approx(alone, abs=1e-5)


def test_planted_shifts_are_recovered():
    random, layout = np.random.default_rng(1), matching.lay_out((9, 15), (3, 3), 0.03, 0.3)
    shifts = np.full((len(layout.parents), 2), 3)
    for part, parent in list(enumerate(layout.parents))[1:]:
        shifts[part] = shifts[parent] + random.integers(-1, 2, 2)
    candidate = random.normal(size=(15, 21, 8)).astype(np.float32)
    template = matching.bend(candidate, layout, shifts)
    found = matching.match(template, matching.abreast(candidate[None]), layout)
    assert (found.shifts[..., 0] == shifts).all()


def drawn(kind, seed):
    """One kind of stroke in a shaky hand, at any place and size, dark on light or light on dark."""
    random = np.random.default_rng([kind, seed])
    points = np.random.default_rng(kind).random((6, 2)) + random.normal(0, 0.03, (6, 2))
    size, (paper, ink) = random.uniform(25, 70), random.permutation([40, 220]).tolist()
    image = Image.new("L", (120, 100 + seed), paper)
    ImageDraw.Draw(image).line((points * size + random.uniform(8, 22, 2)).ravel().tolist(), ink, round(size / 15))
    return np.asarray(image)


def test_one_example_names_its_kind_whatever_the_place_size_and_polarity():
    examples = describe_shapes(drawn(kind, 0) for kind in range(10))
    shapes = describe_shapes(drawn(kind, seed) for seed in (1, 2, 3) for kind in range(10))
    table = similarities(shapes, examples, JOB)
    assert (similarities(shapes, examples, JOB, turn=True) >= table).all()
    assert table.argmax(axis=1).tolist() == [*range(10)] * 3
    assert similarities(shapes[[7]], examples[[2]], JOB)[0, 0] == pytest.approx(table[7, 2], abs=1e-5)
    assert similarities(examples, examples, JOB).diagonal() == pytest.approx(1, abs=1e-4)


def test_blank_images_are_like_nothing_and_bad_ones_are_refused():
    shapes = describe_shapes([np.zeros((9, 9)), np.ones((1, 1)), drawn(0, 0)])
    assert similarities(shapes, shapes, JOB)[:2] == pytest.approx(0, abs=0.01)
    assert similarities(shapes[:0], shapes, JOB).shape == (0, 3)
    assert similarities(shapes, shapes[:0], JOB).shape == (3, 0)
    for image in (np.zeros(5), np.zeros((0, 4)), np.full((4, 4), np.nan)):
        with pytest.raises(CompfeatError):
            describe_shapes([image])
