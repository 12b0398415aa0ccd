"""Accounts are Django's own. A superuser is an admin of the whole server."""

import hashlib
import secrets

from django.conf import settings
from django.db import models

from compactview.store.models import Project

TOKEN_PREFIX = "cv_"


class Role(models.IntegerChoices):
    """Each includes the ones before it."""

    COSTS = 1, "Costs only"
    REVIEWER = 2, "Reviewer"
    ADMIN = 3, "Admin"


class Membership(models.Model):
    account = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    role = models.SmallIntegerField(choices=Role, default=Role.REVIEWER)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "account"], name="member_once")]


class Token(models.Model):
    """It never allows more than its owner may do at that moment."""

    class Scope(models.TextChoices):
        WRITE = "write", "Write: send calls and transcripts"
        READ = "read", "Read: what a reviewer sees"

    name = models.CharField(max_length=100)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    # Null for all projects.
    project = models.ForeignKey(Project, models.CASCADE, null=True, blank=True)
    scope = models.CharField(max_length=5, choices=Scope, default=Scope.WRITE)
    # The user that everything sent with it is filed under. Empty leaves that to the records.
    sends_as = models.CharField(max_length=150, blank=True)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_on = models.DateField(null=True)
    revoked_at = models.DateTimeField(null=True)

    @staticmethod
    def digest_of(secret: str) -> str:
        # 256 random bits cannot be guessed, so a slow hash would only slow down every request.
        return hashlib.sha256(secret.encode()).hexdigest()

    def issue(self) -> str:
        """Saves the token and returns its secret, which is not stored."""
        secret = TOKEN_PREFIX + secrets.token_urlsafe(32)
        self.digest = self.digest_of(secret)
        self.save()
        return secret
