"""When each release of torch came out."""

from __future__ import annotations

from datetime import date

from torch_migrate.transforms.model import LEGACY, Release

_PUBLISHED: dict[Release, date] = {
    (0, 4): date(2018, 4, 24),
    (1, 0): date(2018, 12, 7),
    (1, 1): date(2019, 4, 30),
    (1, 2): date(2019, 8, 8),
    (1, 3): date(2019, 10, 10),
    (1, 4): date(2020, 1, 15),
    (1, 5): date(2020, 4, 21),
    (1, 6): date(2020, 7, 28),
    (1, 7): date(2020, 10, 27),
    (1, 8): date(2021, 3, 4),
    (1, 9): date(2021, 6, 15),
    (1, 10): date(2021, 10, 21),
    (1, 11): date(2022, 3, 10),
    (1, 12): date(2022, 6, 28),
    (1, 13): date(2022, 10, 28),
    (2, 0): date(2023, 3, 15),
}

# A date outside these says nothing. An earlier one comes from a wrong clock, and a later one is today's torch.
FIRST_DAY = date(2016, 9, 1)
LAST_DAY = max(_PUBLISHED.values())


def newest_on(day: date) -> Release:
    return max((release for release, published in _PUBLISHED.items() if published <= day), default=LEGACY)
