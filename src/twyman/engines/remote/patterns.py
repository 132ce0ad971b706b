"""DuckDB's regular expressions (RE2) in another engine's syntax."""

import re
import string

from twyman.engines.remote.dialect import Dialect

_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|$)|\\[pPx]\{\w*\}|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?P?<\w+>|\(\?\w+\)|\{\d+,?\d*\}|.",
    re.DOTALL,
)
_MEMBER = re.compile(r"\[:\w+:\]|\\[pPx]\{\w*\}|\\.|.", re.DOTALL)
_CLASSES = {
    "[:alpha:]": "A-Za-z", "[:digit:]": "0-9", "[:alnum:]": "0-9A-Za-z", "[:upper:]": "A-Z", "[:lower:]": "a-z",
    "[:word:]": "0-9A-Za-z_", "[:xdigit:]": "0-9A-Fa-f", "[:blank:]": r" \t", "[:space:]": r" \t\n\v\f\r",
    "[:punct:]": re.sub("(.)", r"\\\1", string.punctuation),
    r"\d": "0-9", r"\w": "0-9A-Za-z_", r"\s": r" \t\n\f\r",
}  # fmt: skip
_PLAIN_MEMBERS = {"[": r"\[", "]": r"\]", "&": r"\&"}
_EVERYWHERE = {".": r"[^\n]", "{": r"\{", "}": r"\}"}


def translated(dialect: Dialect, pattern: str, options: str = "") -> str:
    """The dialect's `patterns` has its spelling of each token that differs, and its flag to `ignore case`."""
    if flags := re.match(r"\(\?([is]+)\)", pattern):
        pattern, options = pattern[flags.end() :], options + flags[1]
    tokens = _TOKEN.findall(pattern)
    if set(options) - set("cis") or any(re.fullmatch(r"\(\?\w+\)", token) for token in tokens):
        raise dialect.refusal("a regular expression with flags other than a leading (?i) or (?s)")
    spellings = {**_EVERYWHERE, **dialect.patterns} | ({".": r"(?:.|[\r\n])"} if "s" in options else {})
    written = "".join(spellings.get(token) or _token(token) for token in tokens)
    return dialect.patterns["ignore case"] * ("i" in options) + written


def _token(token: str) -> str:
    if token.startswith(r"\Q"):
        return re.escape(token[2:].removesuffix(r"\E"))
    if token.startswith("(?"):
        return "("
    if len(token) == 2 and token.lower() in _CLASSES:
        return f"[{'^' * token.isupper()}{_CLASSES[token.lower()]}]"
    if token.startswith("[") and len(token) > 2:
        members = _MEMBER.findall(token[1:-1])
        return f"[{''.join(_CLASSES.get(each) or _PLAIN_MEMBERS.get(each, each) for each in members)}]"
    return token
