"""A server's place in a fleet, without the server."""

from contextlib import closing
from datetime import timedelta

from sqlalchemy import update

from twyman.service.fleet import Deposed, SharedFleet
from twyman.service.platform import Platform
from twyman.store import servers
from twyman.store.database import Database

LEASE = timedelta(minutes=20)


class Member:
    def __init__(self, address, stack, settings=""):
        self.database = stack.enter_context(closing(Database.at(address)))
        self.fleet = stack.enter_context(closing(SharedFleet(self.database, settings)))
        self.platform, self.heard, self.spells = Platform(self.database), [], []
        self.fenced = self.fleet.fence(self.platform)
        self.beat()

    def beat(self):
        self.fleet.stand(self.database.client.encode, self.heard.append, lambda: self.spells.append(1))

    def fall_silent(self):
        with self.database.urgently() as connection:
            earlier = servers.table.c.seen_at - 2 * LEASE
            connection.execute(update(servers.table).filter_by(id=self.fleet.me.id).values(seen_at=earlier))

    def may_write(self):
        try:
            with self.fenced.database.writing():
                return True
        except Deposed:
            return False
