"""The check for load balancers and monitors."""

from django.db import Error as DatabaseError
from django.http import HttpRequest, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from compactview.store.database.outages import log_outage
from compactview.store.models import Project


@never_cache
@require_safe
def health(request: HttpRequest) -> JsonResponse:
    """Say whether the database answers. Anyone may ask, so the response holds nothing else."""
    try:
        Project.objects.exists()
    except DatabaseError as error:
        log_outage(error)
        return JsonResponse({"status": "database unavailable"}, status=503)
    return JsonResponse({"status": "ok"})
