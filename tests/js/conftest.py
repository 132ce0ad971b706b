from render.test_browser import browser
from server.conftest import server, shared_server

__all__ = ["browser", "server", "shared_server"]
