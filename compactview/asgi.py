"""The application that `compactview serve` runs."""

from django.core.asgi import get_asgi_application

from compactview.web.api.gate import gated

application = gated(get_asgi_application())
