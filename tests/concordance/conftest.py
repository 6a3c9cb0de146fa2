import pytest

from tests.concordance.book import book


@pytest.fixture
def run(tmp_path):
    return book(tmp_path / "book")
