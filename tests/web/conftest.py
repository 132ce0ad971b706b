from itertools import count

import pytest

from web.chromium import Tab, launched
from web.hosting import hosted

_numbers = count()


@pytest.fixture(scope="session")
def shared_site(tmp_path_factory):
    with hosted(tmp_path_factory.mktemp("site") / "data") as site:
        site.session("admin")
        yield site


@pytest.fixture
def site(shared_site, caplog):
    """One server serves every test, and each test has an environment to itself. People and the clock are shared."""
    shared_site.enter(f"test-{next(_numbers)}")
    yield shared_site
    assert "A page failed." not in [record.message for record in caplog.get_records("call")]


@pytest.fixture
def new_site(tmp_path):
    """A server of its own, with nobody in it."""
    with hosted(tmp_path / "data") as site:
        yield site


@pytest.fixture
def viewer(site):
    return site.client("viewer")


@pytest.fixture
def experimenter(site):
    return site.client("experimenter")


@pytest.fixture
def admin(site):
    return site.client("admin")


@pytest.fixture(scope="module")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def browse(chromium):
    """`browse(site, "admin")` gives a Tab. At the end, its last page is checked, and any trouble fails the test."""
    tabs = []

    def new_tab(*arguments, **options):
        tabs.append(Tab(chromium, *arguments, **options))
        return tabs[-1]

    yield new_tab
    for tab in tabs:
        with tab.context:
            tab.check()
            assert not tab.trouble
