"""Merging one project into another, after a page that says what this changes."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from compactview.history.records import MAX_PROJECT_NAME
from compactview.history.text import one_line
from compactview.store.models import Project
from compactview.store.projects import merging, previews
from compactview.store.projects.names import projects_named
from compactview.web.access.permissions import may_merge_into, permitted
from compactview.web.access.viewers import viewer
from compactview.web.lookups import find_project


@require_http_methods(["GET", "POST"])
def merge(request: HttpRequest, id: int) -> HttpResponse:
    source = find_project(request, id)
    context: dict[str, object] = {"project": source, "others": permitted(request).projects().exclude(pk=id)}
    name = one_line((request.POST if request.method == "POST" else request.GET).get("into", ""), MAX_PROJECT_NAME)
    if not name:
        return render(request, "team/merge_project.html", context)
    target = projects_named(name).first() or Project(name=name)
    try:
        if not may_merge_into(viewer(request), target):
            raise merging.CannotMerge("Name a project of which you are an admin.")
        merging.check(source, target)
        if request.method == "POST":
            target = merging.merge(source, target.name, viewer(request).name)
            messages.success(request, f"The project {source.name} is now part of {target.name}.")
            return redirect("projects")
    except merging.CannotMerge as error:
        return render(request, "team/merge_project.html", context | {"error": error, "name": name})
    context |= {"target": target, "gains": previews.gains(source, target)}
    return render(request, "team/merge_project.html", context)
