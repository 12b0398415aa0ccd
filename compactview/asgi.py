"""The application that `compactview serve` runs."""

from django.core.asgi import get_asgi_application

from compactview.web.middleware.body_limit import limit_api_bodies
from compactview.web.middleware.outages import handle_full_disk

application = handle_full_disk(limit_api_bodies(get_asgi_application()))
