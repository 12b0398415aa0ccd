"""Projects and their members."""

from django import forms
from django.contrib import messages
from django.contrib.auth.models import User
from django.db.models import Count, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from compactview.history.records import MAX_PROJECT_NAME
from compactview.history.text import one_line
from compactview.store.accounts.models import Membership, Role
from compactview.store.projects.names import writing_to
from compactview.store.projects.previews import suggested_merges
from compactview.store.purge import deleting
from compactview.web.access.permissions import permitted
from compactview.web.access.viewers import viewer
from compactview.web.filters import page_of
from compactview.web.lookups import find_project


class MemberForm(forms.Form):
    # A text field instead of a menu, so that a project's admin is not shown who else uses the server.
    account = forms.ModelChoiceField(
        User.objects.all(),
        to_field_name="username",
        widget=forms.TextInput,
        error_messages={"invalid_choice": "No account has that name. An admin of the server can add one."},
    )
    role = forms.TypedChoiceField(choices=Role, coerce=int, initial=Role.REVIEWER)


@require_http_methods(["GET", "POST"])
def projects(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _add(request)
    sizes = {"conversations": Count("conversation"), "calls": Sum("conversation__calls", default=0)}
    page = page_of(request, permitted(request).projects().annotate(**sizes).order_by("name"))
    requester = viewer(request)
    merges = suggested_merges(requester.projects(Role.ADMIN))
    rows = [
        (project, Role(requester.everywhere or requester.roles[project.pk]), merges.get(project.pk)) for project in page
    ]
    return render(request, "team/projects.html", {"page": page, "rows": rows})


def _add(request: HttpRequest) -> HttpResponse:
    name = request.POST.get("name", "").strip()
    if not name or name != one_line(name, MAX_PROJECT_NAME):
        messages.error(request, f"A project's name is one line of at most {MAX_PROJECT_NAME} characters.")
        return redirect("projects")
    with writing_to(name) as found:
        if found.name != name:
            messages.error(request, f"The project {name} was merged into {found.name}, and its name leads here.")
        return redirect("project", found.pk)


@require_safe
def project(request: HttpRequest, id: int) -> HttpResponse:
    found = find_project(request, id)
    members = found.memberships.select_related("account").order_by("-role", "account__username")
    context = {"project": found, "page": page_of(request, members), "member_form": MemberForm(), "roles": Role.choices}
    return render(request, "team/project.html", context)


@require_POST
def set_member(request: HttpRequest, id: int) -> HttpResponse:
    found, form = find_project(request, id), MemberForm(request.POST)
    if form.is_valid():
        account, role = form.cleaned_data["account"], Role(form.cleaned_data["role"])
        Membership.objects.update_or_create(project=found, account=account, defaults={"role": role})
        messages.success(request, f"{account.username} now has the role “{role.label}” in {found.name}.")
        if account == viewer(request).account:
            return redirect("projects")
    for errors in form.errors.values():
        messages.error(request, str(errors[0]))
    return redirect("project", id)


@require_POST
def remove_member(request: HttpRequest, id: int, account: int) -> HttpResponse:
    member = get_object_or_404(find_project(request, id).memberships, account=account)
    member.delete()
    messages.success(request, f"{member.account.username} is no longer a member.")
    return redirect("projects") if member.account == viewer(request).account else redirect("project", id)


@require_http_methods(["GET", "POST"])
def delete(request: HttpRequest, id: int) -> HttpResponse:
    found = find_project(request, id)
    if request.method == "GET":
        return render(request, "team/delete_project.html", {"project": found})
    deleting.delete_project(found, viewer(request).name)
    messages.success(request, f"The project {found.name} is deleted.")
    return redirect("overview")
