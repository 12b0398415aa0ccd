"""What people set for a project that changes its analysis."""

from compactview.analysis.preferences import Preferences
from compactview.store import models


def preferences_of(project: models.Project) -> Preferences:
    return Preferences(pins=tuple(project.pin_set.order_by("phrase").values_list("phrase", flat=True)))
