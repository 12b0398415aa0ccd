"""Issuing and revoking API tokens."""

import secrets
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import IntegrityError, transaction
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from compactview.store.accounts.models import Role, Token
from compactview.store.models import Project
from compactview.web.access.permissions import manageable_tokens, may_send_as
from compactview.web.access.viewers import Viewer, viewer
from compactview.web.filters import page_of
from compactview.web.model_forms import ModelForm


class TokenForm(ModelForm[Token]):
    project = forms.ModelChoiceField(Project.objects.none(), to_field_name="name")

    class Meta:
        model = Token
        fields = ["name", "project", "scope", "sends_as"]
        labels = {"name": "What it is for", "scope": "It can", "sends_as": "Files what it sends under the user"}
        help_texts = {"sends_as": "Leave this empty for an agent whose records name their own users."}

    def __init__(self, requester: Viewer, data: Any) -> None:
        super().__init__(data, initial={"sends_as": requester.name})
        project: Any = self.fields["project"]
        project.queryset = requester.projects(Role.REVIEWER)
        project.required, project.empty_label = not requester.is_admin, "All projects" if requester.is_admin else None
        if not requester.manages:
            self.fields["sends_as"].widget.attrs["readonly"] = True
            self.fields["sends_as"].help_text = "Only a project's admins can choose another name."
        self.requester = requester

    def clean_sends_as(self) -> str:
        name: str = self.cleaned_data["sends_as"]
        project = self.cleaned_data.get("project")
        if project and not may_send_as(self.requester, project, name):
            raise forms.ValidationError("Only the project's admins can make a token that sends under other names.")
        return name


@never_cache
@require_http_methods(["GET", "POST"])
def tokens(request: HttpRequest) -> HttpResponse:
    requester, secret, variable = viewer(request), "", ""
    form = TokenForm(requester, request.POST or None)
    if form.is_valid():
        if requester.account is None:
            raise BadRequest("Without accounts no token is needed.")
        form.instance.owner = requester.account
        try:
            with transaction.atomic():
                secret = form.instance.issue(request.POST.get("nonce", ""))
        except IntegrityError:
            messages.info(
                request, "This form has already made its token. If you did not copy it, revoke it and make another."
            )
            return redirect("tokens")
        variable = "COMPACTVIEW_READ_TOKEN" if form.instance.scope == Token.Scope.READ else "COMPACTVIEW_TOKEN"
        # Show the secret in this response. A redirect would have to store it in a cookie or the session.
        form = TokenForm(requester, None)
    listed = manageable_tokens(requester).select_related("owner", "project").prefetch_related("owner__memberships")
    page = page_of(request, listed.order_by(F("revoked_at").desc(nulls_first=True), "-pk"))
    # A reload posts the form again with the same nonce, which prevents a second token.
    context = {"form": form, "secret": secret, "variable": variable, "page": page, "nonce": secrets.token_urlsafe()}
    return render(request, "team/tokens.html", context, status=400 if form.errors else 200)


@require_POST
def revoke(request: HttpRequest, id: int) -> HttpResponse:
    token = get_object_or_404(manageable_tokens(viewer(request)), pk=id)
    Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now())
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("tokens")
