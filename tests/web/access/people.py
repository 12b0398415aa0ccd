from django.contrib.auth.models import User
from django.test import Client as Browser

from compactview.store.accounts.models import Membership, Token
from compactview.store.models import Project

PASSWORD = "correct horse battery"


def account(name, *, admin=False, **roles):
    made = User.objects.create_user(name, password=PASSWORD, is_superuser=admin)
    for project, role in roles.items():
        Membership.objects.create(account=made, project=Project.objects.get_or_create(name=project)[0], role=role)
    return made


def signed_in(name, **standing):
    browser = Browser()
    browser.force_login(account(name, **standing))
    return browser


def bearer(owner, scope, project=None, **fields):
    owned = project and Project.objects.get_or_create(name=project)[0]
    secret = Token(name="agent", owner=owner, scope=scope, project=owned, **fields).issue()
    return Browser(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"})
