"""The HTTP door: the proxy, the REST API and the web app."""
