import csv
import random

import pytest

TOPICS = {
    "World": "minister election government army treaty president border parliament",
    "Sports": "coach season league goal champion stadium tournament player",
    "Business": "profit shares market investors bank earnings prices merger",
    "Sci/Tech": "software internet computer scientists satellite research network device",
}


@pytest.fixture(scope="session")
def news(tmp_path_factory):
    """A file of 600 made-up news items in four topics."""
    rng = random.Random(0)
    frame = "The {} said on Monday, after the {} and {} were {}, that a new {} would come"
    path = tmp_path_factory.mktemp("data") / "news.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["text", "label"])
        for label, words in list(TOPICS.items()) * 150:
            a, b, c, d = rng.sample(words.split(), 4)
            writer.writerow(
                [frame.format(a, b, c, rng.choice(["seen", "named", "lost"]), d), label]
            )
    return path
