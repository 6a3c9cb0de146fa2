"""What a user may choose when learning a vocabulary."""

from compfeat_core.pipeline import Seeded, setting


class VocabularySettings(Seeded):
    max_entries: int = setting(
        1000,
        "Entries",
        "The most entries in the vocabulary, parts included. Up to a quarter are letters.",
        low=50,
        high=5000,
    )
    vocabulary_rounds: int = setting(
        20, "Rounds", "The most times to read the sample and gather its letters again.", low=1, high=200
    )
    sample_ink: int = setting(
        2_000_000,
        "Ink to learn from",
        "A corpus with more ink pixels is learned from some of its pages. Every page is parsed afterwards.",
        low=1000,
        high=20_000_000,
        advanced=True,
    )
