"""The schema, transactions, and the data folder."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pkgutil import iter_modules

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from portability import postgres
from server.support import KIM, applied, assignments
from twyman import store
from twyman.errors import InputError
from twyman.service import flags, keys, launch, status
from twyman.service.platform import Platform
from twyman.store import audit
from twyman.store.database import Database
from twyman.store.folder import DataFolder
from twyman.store.schema import metadata


def drift(database):
    for module in iter_modules(store.__path__):  # each declares its own tables
        import_module(f"{store.__name__}.{module.name}")
    with database.reading() as connection:
        return compare_metadata(MigrationContext.configure(connection), metadata)


def race_for_a_layer(platform):
    """Eight starts at once want 30% each."""
    entry = {"variants": {"a": 1, "b": 1}, "control": "a", "oec": "bought", "layer": "home", "traffic": "30%"}
    applied(platform, **{f"experiments__e{n}": entry for n in range(8)})

    def starts(key):
        try:
            launch.start(platform, KIM, key)
        except InputError:
            return []
        return [key]

    with ThreadPoolExecutor(8) as pool:
        started = [key for found in pool.map(starts, [f"e{n}" for n in range(8)]) for key in found]
    enrolled = [unit for key in started for unit in assignments(platform, key)]
    assert len(started) == 3 and len(enrolled) == len(set(enrolled))


def test_the_migrations_give_the_declared_schema(platform):
    assert drift(platform.database) == []


def test_changes_happen_one_at_a_time(platform):
    race_for_a_layer(platform)


def test_the_store_works_on_postgresql(clock):
    with postgres.running() as server, closing(Database.at(server.url())) as database:
        platform = Platform(database, clock=clock)
        assert drift(database) == []
        race_for_a_layer(platform)
        applied(platform, variants={"green": 1, "control": 3})
        launch.start(platform, KIM, "checkout")
        launch.restart(platform, KIM, "checkout")
        flags.switch(platform, KIM, "dark", on=False)
        found = status.status(platform, "production", "checkout")
        assert (found.run, found.start, list(found.variants)) == (2, clock.now, ["green", "control"])
        assert keys.revoke(platform, KIM, keys.create(platform, KIM, "sdk")[1].id).revoked_at == clock.now
        assert [each.action for each in platform.audit_log("production", limit=3)] == ["revoke", "create", "off"]


def test_a_change_that_cannot_be_audited_does_not_happen(platform, monkeypatch):
    applied(platform)
    monkeypatch.setattr(audit, "add", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        launch.start(platform, KIM, "checkout")
    assert platform.workspace("production").runs == {}


def test_only_a_digest_of_a_key_is_kept_and_only_its_owner_reads_the_folder(platform, tmp_path):
    secret, _ = keys.create(platform, KIM, "admin")
    folder = DataFolder(tmp_path / "data")
    assert not any(secret[-20:].encode() in path.read_bytes() for path in folder.path.glob("*.db*"))
    assert not any(path.stat().st_mode & 0o077 for path in [folder.path, *folder.path.iterdir()])


def test_a_folder_with_other_files_keeps_its_mode(tmp_path):
    (tmp_path / "twyman.yaml").touch()
    tmp_path.chmod(0o755)
    folder = DataFolder.made(tmp_path)
    folder.open_database().close()
    assert tmp_path.stat().st_mode & 0o777 == 0o755
    assert not any(part.stat().st_mode & 0o077 for part in folder.parts if part.exists())


def test_a_database_from_a_later_release_is_refused(platform, tmp_path):
    with platform.database.writing() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '999'"))
    with pytest.raises(InputError, match="Upgrade Twyman"):
        DataFolder(tmp_path / "data").open_database()


def test_a_database_that_cannot_be_reached_gives_no_password_away(tmp_path):
    with pytest.raises(InputError, match="cannot be opened") as refusal:
        Database.at(f"postgresql://kim:hunter2@/twyman?host={tmp_path}")
    assert "hunter2" not in str(refusal.value)
