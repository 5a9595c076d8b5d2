import pytest


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes text or bytes to a file in a scratch working folder, and returns its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write
