import time
from datetime import datetime

import pytest

from localmem import LocalmemError
from localmem.agent.dates.times import moment_of, time_phrases

NOW = "2027-03-10 16:00"  # a Wednesday, and New York's clocks go forward on the 14th


@pytest.fixture(autouse=True)
def new_york():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EST5EDT,M3.2.0,M11.1.0")
        time.tzset()
        yield
    time.tzset()


def meant(phrase, now=NOW):
    return f"{moment_of(phrase, datetime.fromisoformat(now).astimezone()).astimezone():%m-%d %H:%M}"


@pytest.mark.parametrize(
    ("phrase", "moment"),
    {
        "in 20 minutes": "03-10 16:20",
        "20 minutes": "03-10 16:20",
        "in half an hour": "03-10 16:30",
        "in an hour and a half": "03-10 17:30",
        "in 1h30m": "03-10 17:30",
        "forty-five minutes from now": "03-10 16:45",
        "in 2 days at 5": "03-12 17:00",
        "at 5": "03-10 17:00",
        "at 3": "03-11 15:00",
        "at 03:00": "03-11 03:00",
        "at half past six": "03-10 18:30",
        "at 9 o'clock pm": "03-10 21:00",
        "12am": "03-11 00:00",
        "at noon": "03-11 12:00",
        "at midnight": "03-11 00:00",
        "tonight": "03-10 20:00",
        "tonight at 11": "03-10 23:00",
        "tonight at 12": "03-11 00:00",
        "tonight at 1": "03-11 01:00",
        "at 2 at night": "03-11 02:00",
        "tomorrow night at 1am": "03-12 01:00",
        "tomorrow": "03-11 09:00",
        "tomorrow morning at 6": "03-11 06:00",
        "tomorrow evening at 08:30": "03-11 20:30",
        "the day after tomorrow at 5.30 p.m.": "03-12 17:30",
        "on Friday at 17:30": "03-12 17:30",
        "on Wednesday": "03-17 09:00",
        "Friday next week": "03-19 09:00",
        "next week on Monday at 8": "03-15 08:00",
        "on the 1st of Feb": "02-01 09:00",
        "Friday, March 19 at 2pm": "03-19 14:00",
        "2027-04-01 5:30": "04-01 05:30",
        "2027-04-01T12:00:00Z": "04-01 08:00",
    }.items(),
)
def test_phrases(phrase, moment):
    assert meant(phrase) == moment


@pytest.mark.parametrize(
    ("phrase", "now", "moment"),
    [
        ("in 2 days", "2027-03-13 10:00", "03-15 10:00"),
        ("in a week", "2027-11-06 10:00", "11-13 10:00"),
        ("in 24 hours", "2027-03-13 10:00", "03-14 11:00"),
        ("in 2 hours", "2027-11-07 00:30", "11-07 01:30"),
        ("tomorrow at 9am", "2027-03-13 10:00", "03-14 09:00"),
        ("tomorrow at 2:30am", "2027-03-13 10:00", "03-14 03:30"),
        ("in 2 days at 9am", "2027-03-13 23:30", "03-15 09:00"),
    ],
)
def test_days_follow_daylight_saving_and_hours_do_not(phrase, now, moment):
    assert meant(phrase, now) == moment


@pytest.mark.parametrize(
    "phrase",
    [
        *("", "soon", "at 25:00", "February 30", "at 5pm EST", "at 5pm at 6pm", "in 999999 weeks"),
        *("in 2 weeks on Friday", "in 2 hours tomorrow", "Monday, March 19", "10 minutes before 5pm"),
    ],
)
def test_what_is_not_understood_whole_is_refused(phrase):
    with pytest.raises(LocalmemError, match="no time that I can read"):
        meant(phrase)


@pytest.mark.parametrize("phrase", ["today at 9am", "this morning", "2020-01-01"])
def test_the_past_is_refused(phrase):
    with pytest.raises(LocalmemError, match="in the past"):
        meant(phrase)


def test_phrases_are_found_in_a_sentence():
    text = "Look at 3 houses on Friday, at 5, and read tomorrow's paper in 2 hours"
    assert [text[place] for place in time_phrases(text)] == ["on Friday, at 5", "in 2 hours"]
