"""Keeping the passwords in cameras' addresses out of logs, errors and reports."""

import re

# People type passwords raw, so where an address can be read in two ways, more is hidden.
_IN_PARAMETER = re.compile(
    r"""
    ( [?&/;] [\w.=-]*? (?: pass? | passwd | password | pwd? | token | secret | key | auth ) = )
    (?: (?! &[\w.-]+= | ["'] [,:)}\]]* (?:\s|$) ) \S )+   # to the next parameter or a closing quote
    """,
    re.VERBOSE | re.IGNORECASE,
)
_AFTER_USER = re.compile(
    r"""
    ( :// [^\s/:\[]* : )
    (?: (?! \d+\b ) [^\n@]*? \s )?   # it may hold spaces, unless it starts like a port
    \S* (?=@)
    """,
    re.VERBOSE,
)
_IN_PLACE_OF_USER = re.compile(r"(://)[^\s/:@]+(?=@[^\s/:]*(?::\d+)?(?:[\s/]|$))")


def redact(text: str) -> str:
    """The text with *** for each password or token in its URLs."""
    for pattern in (_IN_PARAMETER, _AFTER_USER, _IN_PLACE_OF_USER):
        text = pattern.sub(r"\1***", text)
    return text
