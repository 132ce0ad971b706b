"""What the editor's three files add their routes to."""

from twyman.server.web.routing import Pages

pages = Pages("editor", under="experiments")
