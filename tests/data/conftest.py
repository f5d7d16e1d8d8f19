import pytest

import latentree as lt


@pytest.fixture
def read(tmp_path):
    def from_text(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return lt.read_table(tmp_path / name, **options)

    return from_text
