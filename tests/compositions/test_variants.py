"""Which compositions are only another one padded with plain cells."""

import numpy as np
import pytest

from compfeat_core.compositions.result import find_variants, shaping_cells
from tests.compositions.test_equations import ALPHABET

BLACK, EDGE, WHITE = 0, 1, 3


@pytest.mark.parametrize(
    ("cells", "shaping"),
    [
        ([(0, 0, WHITE), (1, 0, EDGE), (2, 0, BLACK)], [False, True, False]),
        ([(0, 0, BLACK), (1, 0, EDGE), (2, 0, BLACK)], [True, True, False]),  # a thin white line
        ([(0, 0, EDGE), (0, 1, BLACK), (1, 1, BLACK)], [True, True, False]),  # an edge that ends
        ([(0, 0, WHITE), (0, 1, WHITE), (0, 2, BLACK)], [False, True, True]),
    ],
)
def test_a_plain_cell_shapes_only_where_it_meets_another_tone(cells, shaping):
    assert shaping_cells(np.array([cells]), ALPHABET)[0].tolist() == shaping


def test_a_variant_is_its_original_and_plain_cells(blob_hierarchy):
    variants, pictures = find_variants(blob_hierarchy), blob_hierarchy.alphabet.pictures
    assert len(variants) > 5 and not variants.keys() & variants.values()
    for pair in variants.items():
        textured = [np.array([cell for cell in blob_hierarchy.cells(ref) if np.ptp(pictures[cell[2]])]) for ref in pair]
        first, second = (cells - cells[:1] * (1, 1, 0) if len(cells) else cells for cells in textured)
        assert np.array_equal(first, second) and pair[1] < pair[0]
