import random
import secrets

import pytest

from collector.support import InProcess
from pilot.shop import Shop
from server.reporting import here
from server.support import Clock
from twyman.service import watch
from twyman.service.workers import Workers
from twyman.store.events import compactor


@pytest.fixture
def real_shop(tmp_path, monkeypatch):
    draw = random.Random(1)
    monkeypatch.setattr(secrets, "token_hex", lambda size: draw.randbytes(size).hex())  # salts
    monkeypatch.setattr(compactor, "Worker", InProcess)
    monkeypatch.setattr(watch, "Worker", InProcess)
    shop = Shop(tmp_path / "data", Clock())
    yield shop
    assert shop.scheduler.autopilot.errors == 0
    shop.close()


@pytest.fixture
def shop(real_shop, monkeypatch):
    monkeypatch.setattr(Workers, "run", here)
    return real_shop
