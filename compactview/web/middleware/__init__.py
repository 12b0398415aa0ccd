"""Django and ASGI middleware. The one that checks permissions is in `web.access`."""
