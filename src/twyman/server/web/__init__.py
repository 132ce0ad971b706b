"""The web app: pages rendered on the server, which call the same service as the REST API."""
