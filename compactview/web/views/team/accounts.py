"""Adding, changing and deleting accounts."""

from typing import Any

from axes.utils import reset as forget_failed_logins
from django.contrib import messages
from django.contrib.auth import forms as auth_forms
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.models import User
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from compactview.web.access.permissions import may_change_account
from compactview.web.access.viewers import viewer
from compactview.web.filters import page_of
from compactview.web.model_forms import ModelForm

_LABELS = {"is_superuser": "Admin of the server", "is_active": "May sign in"}
_HELP = {
    "username": "",
    "is_superuser": "Sees every project, and manages accounts and prices.",
    "is_active": "Without this, their tokens stop working too.",
}


class NewAccountForm(auth_forms.UserCreationForm):  # type: ignore[type-arg]
    class Meta(auth_forms.UserCreationForm.Meta):
        fields = ("username", "is_superuser")
        labels, help_texts = _LABELS, _HELP

    field_order = ["username", "password1", "password2"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        del self.fields["username"].widget.attrs["autofocus"]


class AccountStatusForm(ModelForm[User]):
    class Meta:
        model = User
        fields = ["is_active", "is_superuser"]
        labels, help_texts = _LABELS, _HELP


@require_http_methods(["GET", "POST"])
def accounts(request: HttpRequest) -> HttpResponse:
    form = NewAccountForm(request.POST or None)
    if form.is_bound and viewer(request).account is None:
        raise BadRequest("The first account comes from the command `compactview admin NAME`.")
    if form.is_valid():
        added = form.save()
        messages.success(request, f"{added.username} can now sign in. Give them a role on a project's page.")
        return redirect("accounts")
    listed = User.objects.order_by("username").prefetch_related("memberships__project")
    context = {"form": form, "page": page_of(request, listed)}
    return render(request, "team/accounts.html", context, status=400 if form.errors else 200)


@require_http_methods(["GET", "POST"])
def account(request: HttpRequest, id: int) -> HttpResponse:
    found = get_object_or_404(User, pk=id)
    password = auth_forms.SetPasswordForm(found, request.POST or None)
    if password.is_valid():
        update_session_auth_hash(request, password.save())
        forget_failed_logins(username=found.username)
        messages.success(request, f"{found.username} has a new password.")
        return redirect("accounts")
    context = {"account": found, "status_form": AccountStatusForm(instance=found), "password": password}
    return render(request, "team/account.html", context, status=400 if password.errors else 200)


@require_POST
def set_status(request: HttpRequest, id: int) -> HttpResponse:
    found = _changeable_account(request, id)
    AccountStatusForm(request.POST, instance=found).save()
    messages.success(request, f"The account {found.username} is saved.")
    return redirect("accounts")


@require_POST
def delete(request: HttpRequest, id: int) -> HttpResponse:
    found = _changeable_account(request, id)
    found.delete()
    messages.success(request, f"The account {found.username} is deleted, with its tokens.")
    return redirect("accounts")


def _changeable_account(request: HttpRequest, id: int) -> User:
    found = get_object_or_404(User, pk=id)
    if not may_change_account(viewer(request), found):
        raise BadRequest("Only another admin can change your own account.")
    return found
