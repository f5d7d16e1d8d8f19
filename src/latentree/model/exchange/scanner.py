"""The words of a BIF file."""

import re

from latentree.errors import quote_list
from latentree.model.regularity import MAX_STATES
from latentree.model.validation import FormatError, check_count

_COMMENT = r"//[^\r\n]*+|/\*(?s:.*?)\*/"
_GAP = re.compile(rf"(?>\s++|{_COMMENT})*+")
# Unquoted labels such as `<5`, `n/a` and `other (say)` are in files that pgmpy writes.
_WORD = re.compile(r'"([^"\r\n]*+)"|((?>[^\s{}(),;|"/]++|/(?![/*])|\([^(){};\r\n]*+\))++)')
_NUMBERS = re.compile(r"[^;{}()/]+")
_PROPERTIES = re.compile(rf'(?>property\b(?>[^;"]++|"[^"\r\n]*+"|")*+;{_GAP.pattern})++')


class Scanner:
    """Always rests on something other than a space or a comment."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._move(0)

    def _move(self, place: int) -> None:
        gap = _GAP.match(self.text, place)
        self.place = gap.end() if gap else place

    @property
    def done(self) -> bool:
        return self.place == len(self.text)

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = pattern.match(self.text, self.place)
        if found:
            self._move(found.end())
        return found

    def accept(self, word: str) -> bool:
        end = self.place + len(word)
        found = self.text.startswith(word, self.place)
        if not found or (word.isalpha() and self.text[end : end + 1].isalpha()):
            return False
        self._move(end)
        return True

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.syntax_error(repr(word))

    def syntax_error(self, wanted: str) -> FormatError:
        if self.done:
            return FormatError(f"it ends where {wanted} belongs, so it may be cut short")
        line = self.text.count("\n", 0, self.place) + 1
        found = self.text[self.place : self.place + 30].splitlines()[:1]
        return FormatError(f"line {line:,} has {quote_list(found)} where BIF has {wanted}")

    def skip_properties(self) -> None:
        self.match(_PROPERTIES)

    def words(self) -> list[str]:
        """The words up to the next mark, without their quotes."""
        words: list[str] = []
        while found := self.match(_WORD):
            words.append(found[2] or found[1])
            check_count(len(words), MAX_STATES, "states or words in a list")
        return words

    def phrases(self) -> list[list[str]]:
        """The words between commas."""
        phrases = [self.words()]
        while self.accept(","):
            phrases.append(self.words())
            check_count(len(phrases), MAX_STATES, "states or words in a list")
        if not all(phrases):
            raise self.syntax_error("a name")
        return phrases

    def numbers(self) -> str:
        """The rest of a statement, less its comments."""
        parts = []
        while found := self.match(_NUMBERS):
            parts.append(found[0])
        self.expect(";")
        return " ".join(parts)
