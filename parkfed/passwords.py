"""Keeping the passwords in cameras' addresses out of logs, errors and reports."""

import re

# A path made of an address has one slash left of the two, and on Windows it leans the other way.
_SCHEME_END = r"(?: :// | (?<=[a-zA-Z]{2}) : [/\\] (?![/\\]) )"
_ADDRESS = re.compile(
    r"\s*[a-z][a-z\d+.-]+://|(.*[/\\])?(rts?m?ps?|https?|mqtts?|ftps?):[/\\]", re.I
)
# People type passwords raw, so where an address can be read in two ways, more is hidden.
_IN_PARAMETER = re.compile(
    r"""
    ( [?&/;] [\w.=-]*? (?: pass? | passwd | password | pwd? | token | secret | key | auth ) = )
    (?: (?! &[\w.-]+= | ["'] [,:)}\]]* (?:\s|$) ) \S )+   # to the next parameter or a closing quote
    """,
    re.VERBOSE | re.IGNORECASE,
)
_AFTER_USER = re.compile(
    rf"""
    ( {_SCHEME_END} [^\s/:\[]* : )
    (?: (?! \d+\b ) [^\n@]*? \s )?   # it may hold spaces, unless it starts like a port
    \S* (?=@)
    """,
    re.VERBOSE,
)
_IN_PLACE_OF_USER = re.compile(
    rf"({_SCHEME_END}) [^\s/\\:@]+ (?= @[^\s/:]* (?::\d+)? (?:[\s/]|$) )", re.VERBOSE
)


def is_address(text: str) -> bool:
    """Whether it is a URL, even one that was taken for a path and made absolute."""
    return bool(_ADDRESS.match(text))


def redact(text: str) -> str:
    """The text with *** for each password or token in its URLs."""
    for pattern in (_IN_PARAMETER, _AFTER_USER, _IN_PLACE_OF_USER):
        text = pattern.sub(r"\1***", text)
    return text
