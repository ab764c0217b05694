"""The phrases that name a date, by language. Each string is a list of them, in lower case, parted by `|`."""

from dataclasses import dataclass, field

# Not the calendar module's names, which follow the locale.
MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
WEEKDAYS = "monday|tuesday|wednesday|thursday|friday|saturday|sunday"


@dataclass(frozen=True, kw_only=True)
class Language:
    """In a phrase, `{count}`, `{unit}` and `{weekday}` stand for any such word."""

    # By how many of them the phrase is from now.
    days: dict[int, str]
    weeks: dict[int, str]
    months: dict[int, str]
    years: dict[int, str]
    # The words for 1, 2, 3 and so on, and for day, week, month and year. `|` parts the forms of one word.
    counts: str
    units: str
    back: str
    ahead: str
    # A date only in a clause about the future. Elsewhere it is a duration, as in "I wrote it in a week".
    ahead_if_future: str = ""
    # What looks like a date, or like its start, and is none.
    idioms: str = ""
    # Neighbours that make a phrase a duration, or a part of some other date.
    not_after: str = ""
    not_before: str = ""
    # A word with another sense is a date only if the sentence has one of its companions.
    companions: dict[str, str] = field(default_factory=dict)


ENGLISH = Language(
    days={
        -2: "the day before yesterday|day before yesterday",
        -1: "yesterday|yesterday's|last night",
        0: "today|today's|tonight|this morning|this afternoon|this evening",
        1: "tomorrow|tomorrow's",
        2: "the day after tomorrow|day after tomorrow",
    },
    weeks={-1: "last week", 0: "this week", 1: "next week"},
    months={-1: "last month", 0: "this month", 1: "next month"},
    years={-1: "last year", 0: "this year", 1: "next year"},
    counts="a|one, two|a couple|a couple of, three, four, five, six, seven, eight, nine, ten, eleven, twelve",
    units="day|days, week|weeks, month|months, year|years",
    back="{count} {unit} ago",
    ahead="{count} {unit} from now",
    ahead_if_future="in {count} {unit}|in {count} {unit} time|in {count} {unit}' time",
    idioms="no tomorrow|better tomorrow|yesterday is|a last|a next|her last|her next|that last|that next"
    "|a {unit} from now on",
    not_after="the|my|your|his|its|our|their|every|each|very|half|over|than|ago|week|fortnight"
    "|twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety|hundred|hundred and|{count} or|{count} to"
    "|{unit} from|{unit} before|{unit} after|{unit} and",
    not_before="of|be|week|before last|after next|, {weekday}|and {weekday}|and on {weekday}|or {weekday}"
    "|to {weekday}|through {weekday}|mornings|afternoons|evenings|nights",
)

SPANISH = Language(
    days={
        -2: "anteayer|antes de ayer",
        -1: "ayer|anoche",
        0: "hoy|esta mañana",
        1: "mañana",
        2: "pasado mañana",
    },
    weeks={-1: "la semana pasada", 1: "la semana que viene|la semana próxima|la próxima semana"},
    months={-1: "mes pasado", 1: "mes que viene|mes próximo|próximo mes"},
    years={-1: "año pasado", 1: "año que viene|año próximo|próximo año"},
    counts="un|una, dos, tres, cuatro, cinco, seis, siete, ocho, nueve, diez",
    units="día|días|dias, semana|semanas, mes|meses, año|años",
    back="hace {count} {unit}",
    ahead="dentro de {count} {unit}",
    # "Mañana" is also the morning. Eight and fifteen days are ways to say one week and two.
    idioms="hoy en día|hoy día|hace un día|hace ocho días|hace 8 días|hace 15 días|la mañana|de mañana"
    "|una mañana|cada mañana|media mañana|esa mañana|aquella mañana|buena mañana|misma mañana|el mañana",
    not_before="y medio|y media|y {count}",
)

FRENCH = Language(
    days={-2: "avant-hier", -1: "hier", 0: "aujourd'hui", 1: "demain", 2: "après-demain"},
    weeks={-1: "semaine dernière", 1: "semaine prochaine"},
    months={-1: "mois dernier", 1: "mois prochain"},
    years={-1: "l'année dernière|l'an dernier", 1: "l'année prochaine|l'an prochain"},
    counts="un|une, deux, trois, quatre, cinq, six, sept, huit, neuf, dix",
    units="jour|jours, semaine|semaines, mois, an|ans",
    back="il y a {count} {unit}",
    ahead="dans {count} {unit}",
    idioms="il y a un jour|il y a huit jours|dans huit jours|il y a 15 jours|dans 15 jours",
    not_after="{unit}",
    not_before="de|dans|entre|par|en huit|et demi|et demie|et {count}",
    companions={"hier": "je|j'ai|j'étais|nous|suis|est|sommes|était|c'était|soir|matin"},  # German: "here"
)

GERMAN = Language(
    days={-2: "vorgestern", -1: "gestern", 0: "heute", 1: "morgen", 2: "übermorgen"},
    weeks={-1: "letzte woche|vorige woche", 1: "nächste woche"},
    months={-1: "letzten monat|vorigen monat", 1: "nächsten monat"},
    years={-1: "letztes jahr|voriges jahr", 1: "nächstes jahr"},
    counts="einem|einer, zwei, drei, vier, fünf, sechs, sieben, acht, neun, zehn",
    units="tag|tagen, woche|wochen, monat|monaten, jahr|jahren",
    back="vor {count} {unit}",
    ahead="",
    idioms="morgen ,|morgen zusammen",
    not_after="der|die|das|den|dem|am|im|ein|mein|meine|meinen|dein|deine|sein|seine|ihr|ihre|unser|unsere"
    "|guten|jeden|diesen|nächsten|heute|gestern",
    not_before="in {count}|vor {count}|und {count}",
    companions={"morgen": "ich|wir|ist|früh"},  # also a greeting
)

PORTUGUESE = Language(
    days={-2: "anteontem|antes de ontem", -1: "ontem", 0: "hoje", 1: "amanhã", 2: "depois de amanhã"},
    weeks={-1: "semana passada", 1: "semana que vem|próxima semana"},
    months={-1: "mês passado", 1: "mês que vem|próximo mês"},
    years={-1: "ano passado", 1: "ano que vem|próximo ano"},
    counts="um|uma, dois|duas, três, quatro, cinco, seis, sete, oito, nove, dez",
    units="dia|dias, semana|semanas, mês|meses, ano|anos",
    back="há {count} {unit}|{count} {unit} atrás",
    ahead="daqui a {count} {unit}",
    idioms="hoje em dia|há um dia|fim de semana|final de semana",
    not_after="e|ou",
    not_before="de|por|num|numa|entre|e meio|e meia|e {count}",
)

ITALIAN = Language(
    days={-2: "l'altro ieri|ieri l'altro", -1: "ieri", 0: "oggi", 1: "domani", 2: "dopodomani|dopo domani"},
    weeks={-1: "settimana scorsa|scorsa settimana", 1: "settimana prossima|prossima settimana"},
    months={-1: "mese scorso|scorso mese", 1: "mese prossimo|prossimo mese"},
    years={-1: "l'anno scorso|scorso anno", 1: "l'anno prossimo|prossimo anno"},
    counts="un|una, due, tre, quattro, cinque, sei, sette, otto, nove, dieci",
    units="giorno|giorni, settimana|settimane, mese|mesi, anno|anni",
    back="{count} {unit} fa",
    ahead="tra {count} {unit}|fra {count} {unit}",
    idioms="un domani",
    not_after="{unit} e|{count} o",
    not_before="e mezzo|e mezza|e {count}",
)

LANGUAGES = (ENGLISH, SPANISH, FRENCH, GERMAN, PORTUGUESE, ITALIAN)
