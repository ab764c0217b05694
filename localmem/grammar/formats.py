"""The string formats that are asserted, each as a pattern. Any other format is only an annotation."""

from localmem.grammar.patterns import Pattern, pattern_of

_HEX = "[0-9A-Fa-f]"

_LEAP_YEAR = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)"
_MONTH_DAY = r"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
# Neither the year 0 nor a leap second, which Python's datetime cannot hold.
_DATE = rf"(?!0000)(\d{{4}}-{_MONTH_DAY}|{_LEAP_YEAR}-02-29)"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d"
_TIME = rf"{_CLOCK}:[0-5]\d(\.\d{{1,12}})?([Zz]|[+-]{_CLOCK})"
_DURATION_TIME = r"T(?=\d)(\d+H)?(\d+M)?(\d+(\.\d+)?S)?"
_DURATION = rf"P(\d+W|(?=[\dT])(\d+Y)?(\d+M)?(\d+D)?({_DURATION_TIME})?)"

_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"{_OCTET}(\.{_OCTET}){{3}}"
_GROUP = f"{_HEX}{{1,4}}"
_LAST_TWO = f"({_GROUP}:{_GROUP}|{_IPV4})"
_IPV6_TAILS = [*(f"({_GROUP}:){{{count}}}{_LAST_TWO}" for count in range(4, -1, -1)), _GROUP, ""]
_IPV6 = "|".join(
    [f"({_GROUP}:){{6}}{_LAST_TWO}", f"::({_GROUP}:){{5}}{_LAST_TWO}"]
    + [f"(({_GROUP}:){{0,{count}}}{_GROUP})?::{tail}" for count, tail in enumerate(_IPV6_TAILS)]
)

_WIDE = r"\u00a0-\ud7ff\ue000-\u{10ffff}"
_POINTER = "(/([^/~]|~[01])*)*"
_VARIABLE = rf"(\w|%{_HEX}{{2}})(\.?(\w|%{_HEX}{{2}}))*(:[1-9]\d{{0,3}}|\*)?"


def _hostname(wide: str, middle: str) -> str:
    label = f"[A-Za-z0-9{wide}]([A-Za-z0-9{wide}-]{middle}[A-Za-z0-9{wide}])?"
    return rf"{label}(\.{label})*"


def _email(wide: str) -> str:
    atom = rf"[\w{wide}!#$%&'*+/=?^`{{|}}~-]+"
    return rf"{atom}(\.{atom})*@{_hostname(wide, '*')}"


def _uri(wide: str, *, relative: bool) -> str:
    def char(more: str) -> str:
        return rf"([\w{wide}.~!$&'()*+,;={more}-]|%{_HEX}{{2}})"

    path = f"(/{char(':@')}*)*"
    rooted = rf"//({char(':')}*@)?(\[[0-9A-Fa-f:.]+\]|{char('')}*)(:\d*)?{path}|/({char(':@')}+{path})?"
    start = f"[A-Za-z][A-Za-z0-9+.-]*:({rooted}|{char(':@')}+{path})?"
    if relative:
        start += f"|({rooted}|{char('@')}+{path})?"
    return rf"({start})(\?{char(':@/?')}*)?(#{char(':@/?')}*)?"


_FORMATS = {
    "date": _DATE,
    "time": _TIME,
    "date-time": f"{_DATE}[Tt]{_TIME}",
    "duration": _DURATION,
    "email": _email(""),
    "idn-email": _email(_WIDE),
    "hostname": _hostname("", "{0,61}"),
    "idn-hostname": _hostname(_WIDE, "{0,61}"),
    "ipv4": _IPV4,
    "ipv6": _IPV6,
    "uri": _uri("", relative=False),
    "uri-reference": _uri("", relative=True),
    "iri": _uri(_WIDE, relative=False),
    "iri-reference": _uri(_WIDE, relative=True),
    "uri-template": rf"([!#$&-;=?-\[\]_a-z~{_WIDE}]|\{{[+#./;?&]?{_VARIABLE}(,{_VARIABLE})*\}})*",
    "uuid": f"{_HEX}{{8}}(-{_HEX}{{4}}){{3}}-{_HEX}{{12}}",
    "json-pointer": _POINTER,
    "relative-json-pointer": rf"(0|[1-9]\d*)(#|{_POINTER})",
}


def format_pattern(name: str) -> Pattern | None:
    return pattern_of(f"^({_FORMATS[name]})$") if name in _FORMATS else None
