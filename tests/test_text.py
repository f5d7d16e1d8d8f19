import pytest
from rich.cells import cell_len

from latentree.text import shortened


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("abcdefg", {}, "abcdefg"),
        ("abcdefgh", {}, "abcdef…"),
        ("abcde fgh", {}, "abcde…"),
        ("abcdefghij", {"tail": 0.35}, "abc…ij"),
        ("健康状態について", {"width": cell_len}, "健康状…"),
    ],
)
def test_text_is_cut_to_its_room(text, options, expected):
    assert shortened(text, 7, **options) == expected
