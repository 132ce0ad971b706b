"""From SQLite to PostgreSQL, with what an earlier release stored."""

import sqlite3
from contextlib import closing

import pytest
from typer.testing import CliRunner

from server.running import twyman
from server.support import KIM
from server.test_operation import refused
from services.postgres import PASSWORD
from stored.workspace import HERE, Stored
from twyman.cli import app
from twyman.errors import InputError
from twyman.service import alerts, experiments, keys, launch
from twyman.service.installation import opened
from twyman.service.platform import Actor, Platform
from twyman.store import backup, moving
from twyman.store.database import Database
from twyman.store.folder import DataFolder


@pytest.fixture
def stored(tmp_path):
    return Stored(tmp_path)


def move(stored, database, location=None):
    return moving.move(DataFolder(stored.data), stored.data.with_name("new"), database, location, print)


def require_intact(stored):
    with closing(sqlite3.connect(stored.data / "twyman.db")) as connection:  # so the earlier release still opens it
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [("6",)]
    with opened(stored.data, clock=stored.clock) as here:
        stored.require_whole(here)


def test_one_command_moves_everything_and_the_old_folder_says_so(stored, database, tmp_path):
    log, new = str(tmp_path / "log"), tmp_path / "new"
    done = twyman("move", "--dir", stored.data, "--to", new, "--database", database, "--log", log)
    assert done.returncode == 0 and f"{len(stored.tables)} tables" in done.stderr, done.stderr
    with opened(new, database=database, log_location=log, clock=stored.clock) as here:
        stored.require_whole(here)
        assert not here.platform.operator.aa.enabled
        # Numbers go on from where they were.
        experiments.resume(here.platform, KIM, "search")
        launch.approve(here.platform, Actor("lee", HERE), "pricing")
        launch.restart(here.platform, KIM, "banner")
        with here.platform.database.writing() as connection:
            alerts.send(connection, HERE, alerts.Alert("test", "new", None, "New", "", "/"), stored.clock())
        assert alerts.newest(here.platform, HERE)[0].title == "New"

    said = refused(twyman("serve", "--dir", stored.data, "--port", "0"))
    assert "was moved" in said and PASSWORD not in said + done.stderr
    with pytest.raises(InputError, match="Give --database"):
        DataFolder(new).open_database()
    with pytest.raises(InputError, match="new --dir"), opened(stored.data, database=database, log_location=log):
        pass
    DataFolder(stored.data).signpost.unlink()
    require_intact(stored)


def test_a_move_that_fails_leaves_the_source_whole_and_can_be_made_again(stored, database, tmp_path):
    with DataFolder(stored.data).exclusively(), pytest.raises(InputError, match="A server is using"):
        move(stored, database)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Nothing was moved"):
        move(stored, database, str(tmp_path / "file"))
    assert not (tmp_path / "new").exists() and not DataFolder(stored.data).signpost.exists()
    with pytest.raises(InputError, match="twyman move"):
        DataFolder(stored.data).open_database(database)
    assert move(stored, database).rows == {name: len(rows) for name, rows in stored.tables.items()}
    with opened(tmp_path / "new", database=database, clock=stored.clock) as here:
        stored.require_whole(here)
    with pytest.raises(InputError, match="was moved"):
        move(stored, database)


def test_a_database_in_use_is_refused(stored, database, tmp_path):
    with opened(tmp_path / "other", database=database), pytest.raises(InputError, match="A server is using"):
        move(stored, database)
    with closing(Database.at(database)) as connected:
        keys.create(Platform(connected), KIM, "sdk")
    with pytest.raises(InputError, match="holds an installation already"):
        move(stored, database)
    require_intact(stored)


def test_a_dump_and_a_backup_bring_a_fleet_back(stored, postgres, database, tmp_path):
    move(stored, database)
    done = twyman("backup", "--dir", tmp_path / "new", tmp_path / "copy")  # the folder knows its database
    assert done.returncode == 0 and "pg_dump" in done.stderr, done.stderr
    assert not any(PASSWORD in path.read_text() for path in (tmp_path / "new").glob("in-postgresql.*"))
    assert DataFolder(stored.data).last_served_with() is None
    postgres.run("pg_dump", "--format=custom", "--file=dump", database)
    postgres.run("pg_restore", f"--dbname={(second := postgres.database())}", "dump")
    backup.restore(tmp_path / "copy", tmp_path / "restored")
    with opened(tmp_path / "restored", database=second, clock=stored.clock) as here:
        stored.require_whole(here)


def test_with_the_database_named_a_backup_is_whole_before_a_move_and_never_stale_after(stored, database, tmp_path):
    def back_up(folder, name):
        arguments = ["backup", "--dir", str(folder), str(tmp_path / name)]
        return CliRunner().invoke(app, arguments, env={"TWYMAN_DATABASE": database, "TWYMAN_LOG": None})

    assert "on SQLite" in back_up(stored.data, "before").stderr
    backup.restore(tmp_path / "before", tmp_path / "restored")
    with opened(tmp_path / "restored", clock=stored.clock) as here:
        stored.require_whole(here)

    move(stored, database, str(tmp_path / "log"))
    assert "was moved" in str(back_up(stored.data, "stale").exception)
    assert back_up(tmp_path / "new", "after").exit_code == 0  # the folder knows its --log
