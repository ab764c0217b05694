from datetime import date

import pytest

from localmem.memory.periods import named_periods

TODAY = date(2026, 3, 11)  # a Wednesday


def period(text):
    [found] = named_periods(text, TODAY)
    return found


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 8 May, 2023?", "2023-05-08", "2023-05-08"),
        ("May 8th 2023", "2023-05-08", "2023-05-08"),
        ("(2023-05-08)", "2023-05-08", "2023-05-08"),
        ("the last week of feb 2024", "2024-02-01", "2024-02-29"),
        ("in 2021", "2021-01-01", "2021-12-31"),
        ("Yesterday", "2026-03-10", "2026-03-10"),
        ("last week", "2026-03-02", "2026-03-08"),
        ("last month", "2026-02-01", "2026-02-28"),
        ("this year", "2026-01-01", "2026-12-31"),
        ("two weeks ago", "2026-02-22", "2026-02-28"),
    ],
)
def test_it_reads_dates_and_offsets(text, first, last):
    assert (str(period(text).first), str(period(text).last)) == (first, last)


@pytest.mark.parametrize(
    "text", ["May I?", "ask April", "PIN 2019", "31 February", "2023-13-01", "INV-2023-05", "in marching"]
)
def test_other_words_and_numbers_are_no_period(text):
    assert list(named_periods(text, TODAY)) == []


def test_a_day_just_after_is_nearer_than_one_just_before():
    nearness = period("10 June 2025").nearness
    within, after, before, far = (nearness(date(2025, *day)) for day in [(6, 10), (6, 13), (6, 7), (9, 1)])
    assert 1 == within > after > before > 0.01 > far


def test_without_a_year_any_year_will_do():
    assert period("in December").nearness(date(1999, 12, 5)) == 1
    assert 0.5 < period("in December").nearness(date(2031, 1, 2)) < 1
    assert period("29 February").nearness(date.min) < period("29 February").nearness(date(2023, 3, 1))
    assert period("9 June").holds(period("2027-06-09")) and period("June 2027").holds(period("9 June"))
    assert not period("9 June").holds(period("19 June")) and not period("9 June").holds(period("in June"))
