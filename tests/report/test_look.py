import itertools
import re
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from latentree.report import look


@pytest.mark.parametrize("count", range(2, look.MAX_SHADES + 1))
def test_answers_darken_in_order(count):
    light = [
        np.dot([*bytes.fromhex(c[1:])], [0.21, 0.72, 0.07]) for c in look.answer_colours(count)
    ]
    assert all(first - second > 8 for first, second in itertools.pairwise(light))


def test_widths_are_close_to_helvetica_s():
    """Otherwise the labels of a picture would look stretched or squeezed to most readers."""
    metrics = Path(matplotlib.get_data_path(), "fonts/pdfcorefonts/Helvetica.afm").read_text()
    widths = re.findall(r"^C (\d+) ; WX (\d+)", metrics, re.MULTILINE)
    for code, width in widths[:95]:
        assert look.width_of(chr(int(code)), 1000) == pytest.approx(int(width), abs=130)
    assert look.width_of("é", 1) == look.width_of("e", 1) == look.width_of("e\u0301", 1)
