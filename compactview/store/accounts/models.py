"""Accounts are Django's own. A superuser is an admin of the whole server."""

import hashlib
import secrets
from base64 import urlsafe_b64encode

from django.conf import settings
from django.db import models
from django.utils.crypto import salted_hmac

from compactview.store.models import Project

TOKEN_PREFIX = "cv_"


class Role(models.IntegerChoices):
    """Each role may do everything that the roles before it may."""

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
    """An API token. It never allows more than its owner may do at the time of the request."""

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

    @property
    def owner_may_use(self) -> bool:
        if not self.owner.is_active:
            return False
        return self.owner.is_superuser or any(
            membership.project_id == self.project_id and membership.role >= Role.REVIEWER
            for membership in self.owner.memberships.all()
        )

    def issue(self, nonce: str = "") -> str:
        """Saves the token and returns its secret, which is not stored.

        The secret follows from the owner and a random `nonce`, so using a nonce twice raises IntegrityError.
        """
        signed = salted_hmac("token", f"{self.owner_id}:{nonce or secrets.token_urlsafe()}", algorithm="sha256")
        secret = TOKEN_PREFIX + urlsafe_b64encode(signed.digest()).decode().rstrip("=")
        self.digest = self.digest_of(secret)
        self.save()
        return secret
