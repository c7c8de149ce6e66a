import pytest


@pytest.fixture
def write(tmp_path):
    def write(content, name="tracks.csv", encoding="utf-8"):
        data = content if isinstance(content, bytes) else content.encode(encoding)
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return write
