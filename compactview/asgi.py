"""The application that `compactview serve` runs."""

from django.core.asgi import get_asgi_application

from compactview.web.middleware.body_limit import gated
from compactview.web.middleware.outages import minding_the_disk

application = minding_the_disk(gated(get_asgi_application()))
