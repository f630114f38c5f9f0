"""JSGF text to rules. Nothing here knows a model's words."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

from tchmm.errors import GrammarError
from tchmm.spelling import clean

if TYPE_CHECKING:
    from lark import Lark, Token, UnexpectedInput


class Words(NamedTuple):
    """A bare word or a quoted phrase."""

    text: str
    line: int


class Reference(NamedTuple):
    name: str
    line: int


class Series(NamedTuple):
    parts: tuple[Part, ...]


class Choice(NamedTuple):
    parts: tuple[Part, ...]


class Repeat(NamedTuple):
    """Once or more."""

    part: Part


class Weighted(NamedTuple):
    part: Part
    log_weight: float


class Tagged(NamedTuple):
    part: Part
    tag: str


type Part = Words | Reference | Series | Choice | Repeat | Weighted | Tagged


class Rule(NamedTuple):
    name: str
    line: int
    is_public: bool
    body: Part


class Rules(NamedTuple):
    by_name: dict[str, Rule]
    grammar_name: str

    def named(self, reference: Reference) -> Rule:
        qualifier, _, name = reference.name.rpartition(".")
        is_own = qualifier in (self.grammar_name, self.grammar_name.rpartition(".")[2])
        if rule := self.by_name.get(reference.name) or (is_own and self.by_name.get(name)):
            return rule
        hint = near_spellings(f"<{reference.name}>", (f"<{name}>" for name in [*self.by_name, *_SPECIAL]))
        raise GrammarError(f"line {reference.line}: the rule <{reference.name}> is not defined{hint}")


_NULL = Series(())
_SPECIAL: dict[str, Part] = {"NULL": _NULL, "VOID": Choice(())}

_SYNTAX = r"""
start: (_HEADER | _REMARK | name | imported | rule)*
name: "grammar"i WORD ";"
imported: "import"i RULE_NAME ";"
rule: [PUBLIC] RULE_NAME "=" choice ";"
choice: alternative ("|" alternative)*
alternative: [WEIGHT] item+
?item: WORD -> word
     | QUOTED -> quoted
     | RULE_NAME -> reference
     | "(" choice ")"
     | "[" choice "]" -> optional
     | item "*" -> any_number
     | item "+" -> repeat
     | item TAG -> tagged

PUBLIC: "public"i
_HEADER.2: /#JSGF[^;\n]*;/i
_REMARK: /#[^\n]*/
RULE_NAME: /<[^<>;=|\n]+>/
WORD: /[^\s;=|*+<>()\[\]{}\/"“”„]+/
QUOTED: /["“„](\\.|[^"“”\\\n])*["“”]/
TAG: /\{(\\.|[^}\\])*\}/s
WEIGHT: /\/[^\/*\n][^\/\n]*\//
%ignore /\s+/
%ignore /\/\/[^\n]*/
%ignore /\/\*.*?\*\//s
"""

_HINTS = {
    "=": "a ';' may be missing before this rule",
    ";": "a bracket is still open, or a word is missing",
    "/": "a weight such as /2/ stands before an alternative, and a comment /* needs its */",
    "<": "a rule is written as: public <name> = words;",
    "{": "a tag follows a word or a group, and ends with '}'",
    '"': "a quoted phrase ends on the line where it starts",
}


def parse(text: str) -> Rules:
    from lark import UnexpectedInput

    try:
        rules: Rules = _parser().parse("\n".join(map(clean, text.splitlines())))  # type: ignore[assignment]
    except UnexpectedInput as error:
        raise GrammarError(_describe(error)) from None
    return rules


def near_spellings(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    by_key = {other.lower(): other for other in known}
    near = [repr(by_key[key]) for key in get_close_matches(name.lower()[:100], by_key, cutoff=0.65)]
    return f"; did you mean {' or '.join(near)}?" if near else ""


def _describe(error: UnexpectedInput) -> str:
    token = getattr(error, "token", None)
    if token is not None and token.type == "$END":
        return f"line {error.line}: syntax error: the grammar ends inside a rule; a ';' may be missing"
    found = str(token or getattr(error, "char", ""))
    hint = _HINTS.get(found[:1], "a rule is written as: public <name> = word (this | that) [perhaps];")
    return f"line {error.line}: syntax error at {found[:40]!r}; {hint}"


@cache
def _parser() -> Lark:
    from lark import Lark

    # The parts are built as the parser reduces, so deep nesting needs no recursion.
    return Lark(_SYNTAX, parser="lalr", maybe_placeholders=True, transformer=_Builder())


def _line(token: Token) -> int:
    return token.line or 1


def _inside(token: Token) -> str:
    """Without its delimiters and their escapes."""
    return re.sub(r'\\([\\"{}])', r"\1", token[1:-1]).strip()


def _weight(token: Token | None) -> float:
    if token is None:
        return 1.0
    try:
        weight = float(_inside(token).rstrip("fF"))  # JSGF takes Java's floats
    except ValueError:
        weight = math.nan
    if not 0 <= weight < math.inf:
        raise GrammarError(f"line {token.line}: a weight is a number from 0 up, such as /2/ or /0.5/, not {token[:40]}")
    return weight


class _Builder:
    """A method for each rule of `_SYNTAX`, which gets what that rule matched."""

    def start(self, statements: list[Rule | str]) -> Rules:
        rules: dict[str, Rule] = {}
        for rule in statements:
            if isinstance(rule, Rule) and (first := rules.setdefault(rule.name, rule)) is not rule:
                raise GrammarError(f"line {rule.line}: the rule <{rule.name}> is already defined in line {first.line}")
        return Rules(rules, next((name for name in statements if isinstance(name, str)), ""))

    def name(self, found: list[Token]) -> str:
        return str(found[0])

    def imported(self, found: list[Token]) -> None:
        raise GrammarError(f"line {found[0].line}: imports are not supported; copy {found[0]} into this grammar")

    def rule(self, found: list[Any]) -> Rule:
        public, name, body = found
        if _inside(name) in _SPECIAL:
            raise GrammarError(f"line {name.line}: {name} is built in; give this rule another name")
        return Rule(_inside(name), name.line, public is not None, body)

    def choice(self, alternatives: list[tuple[float, Part]]) -> Part:
        most = max(weight for weight, _ in alternatives)
        parts = tuple(
            part if weight == most else Weighted(part, math.log(weight) - math.log(most))
            for weight, part in alternatives
            if weight
        )
        return parts[0] if len(parts) == 1 else Choice(parts)

    def alternative(self, found: list[Any]) -> tuple[float, Part]:
        parts = tuple(part for part in found[1:] if part is not _NULL)
        return _weight(found[0]), parts[0] if len(parts) == 1 else Series(parts)

    def word(self, found: list[Token]) -> Part:
        return Words(str(found[0]), _line(found[0]))

    def quoted(self, found: list[Token]) -> Part:
        return Words(text, _line(found[0])) if (text := _inside(found[0])) else _NULL

    def reference(self, found: list[Token]) -> Part:
        name = _inside(found[0])
        return _SPECIAL.get(name, Reference(name, _line(found[0])))

    def optional(self, found: list[Part]) -> Part:
        return Choice((found[0], _NULL))

    def any_number(self, found: list[Part]) -> Part:
        return Choice((Repeat(found[0]), _NULL))

    def repeat(self, found: list[Part]) -> Part:
        return Repeat(found[0])

    def tagged(self, found: list[Any]) -> Part:
        return Tagged(found[0], _inside(found[1]))
