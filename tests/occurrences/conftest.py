import pytest

from tests.occurrences.book import book


@pytest.fixture
def run(tmp_path):
    return book(tmp_path / "book")
