"""Keeping credentials out of manifests, reports and logs."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

MASK = "***"

_SECRET_WORD = (
    r"secret|passw|passphrase|pwd|token|credential|authorization|signature|connection.?string"
    r"|(?:access|account|api|private|encryption|shared|license)[._-]?key"
    r"|(?<![a-z])(?:key|sas|sig|pass|auth)(?![a-z])"
)
_SECRET_NAME = re.compile(_SECRET_WORD, re.IGNORECASE)
_AMOUNT = re.compile(r"true|false|-?[\d.]{1,10}[a-z]{0,3}", re.IGNORECASE)

# Hosts and ports that are followed by a path or a parameter. A later @ does not end a login.
_HOST = r"(?:\[[\w:.%]+]|[\w.\\-]*+)(?::\d{1,5})?"
_NO_LOGIN = rf"""{_HOST}(?:,{_HOST})*+(?:/|[?;][\w .-]+[=&]|[;"',.)]*(?:\s|$))"""
_LOGINS = (
    # An AWS secret may contain slashes, so a password extends to the last @ of the URI.
    re.compile(rf"""://(?!{_NO_LOGIN})([^\s/:@]*(?:@[^\s/:@]*)?:[^\s"]*)@"""),
    # A name without a password is a token, except on Azure, where it is the container.
    re.compile(rf"\b(?!abfs|wasb)\w{{1,20}}://(?!{_NO_LOGIN})([^\s/:@]+)@"),
    re.compile(rf"jdbc:[\w:-]+://(?!{_NO_LOGIN})(.+)@"),
    re.compile(r"jdbc:oracle:\w+:(?!/?@)(.+)@"),
)
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]+)=(?=(\{(?:[^}]|}})*}|"[^"]*"|'[^']*'|[^\s&;"']+))"""
)
# A quote or a comma after the last character of a value belongs to the surrounding text.
_URL_ASSIGNMENTS = (
    re.compile(r"""[?&]([\w.-]+)=(?=([^\s&]*[^\s&"',]))"""),
    re.compile(r""";([\w.-]+)=(?=([^\s;]*[^\s;"',]))"""),
)

# JDBC drivers accept unescaped spaces and quotes, so a URL in a message may extend to the line end.
_JDBC_URL = re.compile(r"(?=(\Ajdbc:(?s:.*)|jdbc:.*))")
_JDBC_ADDRESS = re.compile(r"jdbc:(?:postgresql|mysql|mariadb):[^?]*|jdbc:sqlserver:[^;]*|[^?;]*")
_MASKED_VALUE = rf"{re.escape(MASK)}(?=\s)"
# By the character that ends the address. SQL Server escapes a value as {value}, and } in it as }}.
_JDBC_PARAMETERS = {
    "?": re.compile(rf"[?&]([^&=]*)=({_MASKED_VALUE}|[^&]*)"),
    ";": re.compile(
        rf""";([^;=]*)=({_MASKED_VALUE}|\s*(?:\{{(?:[^}}]|}}}})*}}|"[^"]*"(?=;|$))?[^;]*)"""
    ),
}


def redact(value: Any) -> Any:
    """A copy of text, or of nested dictionaries and lists, with every credential masked."""
    if isinstance(value, str):
        return _redact_text(value)
    if isinstance(value, Mapping):
        return {
            redact(key): MASK if _is_secret(key, each) else redact(each)
            for key, each in value.items()
        }
    if isinstance(value, list | tuple):
        return [redact(each) for each in value]
    return value


def _is_secret(key: object, value: object) -> bool:
    if not isinstance(value, str | int | float):
        return False
    # Any Spark setting can carry a secret under a harmless name, as spark.executorEnv.* do.
    free_text = str(key).startswith("spark.") and not _AMOUNT.fullmatch(str(value))
    return free_text or _is_secret_name(str(key))


def remove_jdbc_secrets(url: str) -> str:
    """Remove the secret parameters of a JDBC URL, and keep its other parameters.

    Returns:
        A URL that connects once the password is supplied separately. It contains `MASK` if a
        credential is not a parameter, as in `user:password@host`.
    """
    url = _redact_text(url)
    for parameter in reversed(list(_find_secret_parameters(url))):
        prefix, suffix = url[: parameter.start()], url[parameter.end() :]
        url = prefix + (f"?{suffix[1:]}" if parameter[0][0] == "?" and suffix else suffix)
    return url


def _get_address(url: str) -> str:
    return next(_JDBC_ADDRESS.finditer(url))[0]


def _find_secret_parameters(url: str) -> Iterator[re.Match[str]]:
    start = len(_get_address(url))
    if pattern := _JDBC_PARAMETERS.get(url[start : start + 1]):
        yield from (match for match in pattern.finditer(url, start) if _is_secret_name(match[1]))


def _is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _find_secret_spans(text: str) -> list[tuple[int, int]]:
    """Find the start and end offsets of the credentials in `text`. Spans may overlap."""
    parsed: list[tuple[int, int]] = []
    inferred = [match.span(1) for pattern in _LOGINS for match in pattern.finditer(text)]
    for url in _JDBC_URL.finditer(text):
        offset = url.start()
        parsed += [
            (offset + match.start(2), offset + match.end(2))
            for match in _find_secret_parameters(url[1])
        ]
        # Db2, Teradata and MySQL also accept properties in the address, each with its own syntax.
        inferred += [
            (offset + match.end(), url.end(1))
            for match in re.finditer(r"[:/,(]([\w.-]+)=", _get_address(url[1]))
            if _is_secret_name(match[1])
        ]
    for pattern in (_ASSIGNMENT, *_URL_ASSIGNMENTS):
        inferred += [match.span(2) for match in pattern.finditer(text) if _is_secret_name(match[1])]
    # Text inside a parsed value is data, even if it resembles a login or an assignment.
    return parsed + [
        span for span in inferred if not any(start <= span[0] <= end for start, end in parsed)
    ]


def _redact_text(text: str) -> str:
    parts, position = [], 0
    for start, end in sorted(_find_secret_spans(text)):
        if start > position:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*parts, text[position:]])
