import pytest

from monitor.files import opening


@pytest.fixture
def save(tmp_path):
    def save(content, name="export.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(opening, "BLOCK", 64)
