import re
from datetime import date, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from localmem.agent.dates import resolve_dates

TUESDAY = date(2027, 1, 5)
BRACKETS = re.compile(r" \([^()]*\)")

RESOLVED = """\
I moved last week (the week of 28 December 2026)
tomorrow (6 January 2027)
two years ago (2025)
two years ago (2025) today
I'm leaving for Japan in three weeks (about 26 January 2027)
I moved to Leeds on Friday (1 January 2027)
next month (February 2027)
My exam is in 3 weeks (about 26 January 2027).
I'll be back in two days' time (7 January 2027).
last Friday (1 January 2027)
next Friday (8 January 2027 or 15 January 2027)
next Monday (11 January 2027)
next Tuesday (12 January 2027)
last Tuesday (29 December 2026)
I'm hiking this weekend (the weekend of 9 January 2027).
We went hiking this weekend (the weekend of 2 January 2027).
last weekend (the weekend of 2 January 2027)
I have a party this Friday (8 January 2027)
next March (March 2027 or March 2028)
next October (October 2027)
last May (May 2026)
Tonight (5 January 2027) I fly, and I land the day after tomorrow (7 January 2027).
the day before yesterday (3 January 2027)
a couple of months ago (about November 2026)
I quit a year ago (2026).
I went to a party two weeks ago (about 22 December 2026)
10 days ago (26 December 2026)
On Friday (1 January 2027), I moved to Leeds.
I moved to Leeds and I start work on Monday (11 January 2027).
I'm getting married in two months (March 2027).
I'll tell her tomorrow (6 January 2027)
Last Friday (1 January 2027) Anna came
I have a dentist appointment on Friday (8 January 2027)
My flight is on Friday (8 January 2027)
I broke my arm on Friday (1 January 2027).
I'm flying to Rome on Friday (8 January 2027).
I left in March last year (2026). Tomorrow's (6 January 2027) my first day.
I got a dog yesterday (4 January 2027)!\\nit's next week (the week of 11 January 2027)
Nos mudamos la semana pasada (2026-12-28/2027-01-03).
Llegué hace dos años (2025) y me voy el mes que viene (2027-02).
Voy mañana (2027-01-06) por la mañana, o pasado mañana (2027-01-07).
Je pars demain (2027-01-06). Je suis arrivé hier (2027-01-04).
J'ai déménagé il y a trois mois (2026-10), pas l'année dernière (2026).
Ich ziehe nächsten Monat (2027-02) um. Morgen (2027-01-06) fliege ich.
Ich war vor zwei Wochen (~2026-12-22) hier und komme morgen (2027-01-06) wieder.
Heute (2027-01-05) Morgen war es kalt.
Cheguei ontem (2027-01-04) e volto daqui a três dias (2027-01-08).
Mudei no ano passado (2026).
Sono arrivato due anni fa (2025) e parto la settimana prossima (2027-01-11/2027-01-17)."""

LEFT_ALONE = """\
I swim on Thursdays
every Monday
I swim on Monday and Friday
I swim on Monday
I'm swimming on Monday and Friday
I used to swim on Monday
The shop is closed on Monday
I teach advanced yoga on Monday
I booked a table on Friday
I had to promise to come on Friday
He said the party starts on Friday
We went to Rome in May and flew back on Friday
I arrived on Tuesday
I got an interview on Friday
I'm working on Friday's report
I'm flying on Friday 22 January
I arrived on Friday the 13th
I moved here and start work on Monday
I booked tickets for this Friday
I started preparing for the exam on Friday
I cancelled my appointment on Friday
I'm sore from this weekend
I'm recovering from the race on Friday
I'm returning the shoes I bought on Friday
Great hike this weekend!
last summer
I'm teaching on Monday evenings
I'm limping due to a fall on Friday
Will hurt his knee on Friday
I moved the meeting on Friday
I left a note to call him on Friday
I have eaten too much this weekend
I'm taking my first holiday in 3 years
I'll run twice a week from now on
I have a class on Monday
I ran it in 3 hours
I wrote it in 3 weeks
I read "Dune" in 3 days
I can build one in 3 weeks
I haven't slept in 3 days
It is the worst storm in 10 years
I'm running 5 marathons in 5 days
the last week of May
my last year at school
Tom's last week was hard
in the last year
over the next month
I read USA Today
Last Week Tonight is on
Tomorrow Never Dies is my favourite
Yesterday is my favourite song
She wrote "Bye. See you tomorrow" in it
https://example.org/today and today.txt
I spend like there's no tomorrow
this may be wrong
a week from tomorrow
a week on Friday
next Friday week
the day after next Friday
twenty-two years ago
twenty two years ago
2.5 years ago
two or three years ago
2-3 weeks ago
one and a half years ago
half a year ago
a year and two months ago
300 years ago
a few weeks ago
I moved last week (December 2026)
Corro por la mañana
Trabajo en el turno de mañana
Hoy en día todo es caro
Hace un día precioso
el fin de semana pasado
hace dos años y medio
hace treinta y dos años
Il y a sept jours dans une semaine
la dernière semaine de mai
Ich wohne hier
Guten Morgen
Morgen!
Morgen, ich bin Anna
Ich laufe jeden morgen
mein letztes Jahr an der Uni
am nächsten Tag
heute in einer Woche
al giorno d'oggi
Hoje em dia trabalho em casa"""


@pytest.mark.parametrize("line", RESOLVED.splitlines())
def test_a_relative_date_is_followed_by_its_meaning(line):
    expected = line.replace("\\n", "\n")
    assert resolve_dates(BRACKETS.sub("", expected), TUESDAY) == expected


@pytest.mark.parametrize("text", LEFT_ALONE.splitlines())
def test_what_is_not_surely_a_date_is_left_alone(text):
    assert resolve_dates(text, TUESDAY) == text


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        (datetime(2028, 2, 28, 23, 59), "tomorrow (29 February 2028)"),
        (date(2027, 3, 31), "last month (February 2027)"),
        (date(2027, 12, 31), "next month (January 2028)"),
        (date(2027, 1, 10), "this weekend (the weekend of 9 January 2027)"),
        (date(2027, 1, 7), "I'm away this weekend (the weekend of 9 January 2027)"),
        (date(2027, 1, 10), "last week"),
        (date(2027, 1, 10), "last weekend (the weekend of 2 January 2027)"),
        (date(2027, 1, 10), "next weekend (the weekend of 16 January 2027)"),
        (date(2027, 1, 7), "last Monday (28 December 2026 or 4 January 2027)"),
        (date(2027, 6, 7), "last May (May 2026 or May 2027)"),
        (date(2027, 5, 7), "last May (May 2026)"),
        (date(2027, 1, 10), "next Monday (11 January 2027 or 18 January 2027)"),
    ],
)
def test_the_meaning_follows_the_calendar(now, expected):
    assert resolve_dates(BRACKETS.sub("", expected), now) == expected


WORDS = BRACKETS.sub("", f"{RESOLVED} {LEFT_ALONE}").split()
PIECES = st.sampled_from(
    [*WORDS, *BRACKETS.sub("", RESOLVED).splitlines(), "İn ſix days", "laſt ſpring", "next Frİday"]
)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(PIECES, max_size=8).map(" ".join), st.dates(date(2000, 1, 1), date(2100, 1, 1)))
def test_only_brackets_are_added_and_only_once(text, today):
    resolved = resolve_dates(text, today)
    assert BRACKETS.sub("", resolved) == text
    assert resolve_dates(resolved, today) == resolved
