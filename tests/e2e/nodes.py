"""Homes that share nothing but a database, as the machines of a fleet do."""

from concurrent.futures import ThreadPoolExecutor

from cluster import sql
from support import Home, wait_for

EVENT = ["Triggers: event: job", "Autonomous: true"]


def at_once(action, items):
    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(action, items))


class Fleet:
    """Each home takes events and has the connector `ledger`. `desk` is one where only commands are run."""

    def __init__(self, root, url, ledger):
        self.root, self.url, self.ledger, self.homes = root, url, ledger, []
        self.desk = self.home()

    def home(self, **settings):
        root = self.root / f"machine{len(self.homes)}"
        root.mkdir()
        home = Home(root)
        home.wire(ledger=self.ledger.connector, substrate={"agent_connector": "inbox"})
        home.set(**{"DATABASE_URL": self.url, "EVENT_INGRESS_ENABLED": "true"} | settings)
        self.homes.append(home)
        return home

    def nodes(self, count=3, **settings):
        homes = [self.home(**settings) for _ in range(count)]
        at_once(Home.serve, homes)
        return homes

    def worker(self, **settings):
        home = self.home(**settings)
        home.log = home.root / "worker.log"
        with home.log.open("w") as out:
            home.process = home.spawn("worker", stdout=out, stderr=out)

        def is_ready():
            assert home.process.poll() is None, home.log.read_text()
            return any(line.startswith("skillfile") for line in home.log.read_text().splitlines())

        wait_for(is_ready)
        return home

    def install(self, name, *ops, **options):
        self.desk.install(name, *ops, **options)
        # A file reaches the database when a command looks at its folder.
        self.desk.cli("list")

    def sql(self, statement, *values):
        return sql(self.url, statement, *values)

    def drains(self):
        wait_for(lambda: not self.sql("SELECT 1 FROM open_runs WHERE state IN ('queued', 'running')"))

    def stop(self):
        for home in self.homes:
            home.stop()
