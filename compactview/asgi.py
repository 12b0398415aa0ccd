"""The application that `compactview serve` runs."""

from django.core.asgi import get_asgi_application

from compactview.web.api.gate import gated
from compactview.web.outages import minding_the_disk

application = minding_the_disk(gated(get_asgi_application()))
