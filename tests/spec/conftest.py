from pathlib import Path

import pytest

from twyman.errors import InputError
from twyman.spec.load import load


@pytest.fixture
def example():
    return Path(__file__).with_name("example.yaml").read_text(encoding="utf-8")


@pytest.fixture
def edited(example):
    """The example with the first `old` replaced."""

    def edit(old, new):
        assert old in example
        return example.replace(old, new, 1)

    return edit


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    """Loads text or bytes as twyman.yaml."""
    monkeypatch.chdir(tmp_path)

    def load_content(content):
        path = Path("twyman.yaml")
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path)

    return load_content


@pytest.fixture
def refused(loaded):
    """The message with which the content is refused."""

    def message(content):
        with pytest.raises(InputError) as caught:
            loaded(content)
        return str(caught.value)

    return message
