"""The webhooks that new errors are announced to."""

from urllib.parse import urlsplit

from django import forms
from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_http_methods, require_POST

from compactview.jobs import alerts as alerting
from compactview.store.models import Project, Webhook
from compactview.web.filters import page_of
from compactview.web.model_forms import ModelForm


class WebhookForm(ModelForm[Webhook]):
    project = forms.ModelChoiceField(Project.objects.all(), required=False, empty_label="All")

    class Meta:
        model = Webhook
        fields = ["url", "project"]
        labels = {"url": "Address"}
        widgets = {"url": forms.URLInput}
        help_texts = {"url": "Only its host is shown again, since the rest is often a secret."}


@require_http_methods(["GET", "POST"])
def alerts(request: HttpRequest) -> HttpResponse:
    form = WebhookForm(request.POST or None)
    if form.is_valid():
        form.instance.site = request.build_absolute_uri("/").rstrip("/")
        alerting.add(form.instance)
        messages.success(request, "Errors that are found from now on will be announced there.")
        return redirect("alerts")
    waiting = Count("alert", filter=Q(alert__due_at__isnull=False))
    page = page_of(request, Webhook.objects.annotate(waiting=waiting).select_related("project").order_by("pk"))
    context = {"form": form, "page": page, "rows": [(webhook, urlsplit(webhook.url).hostname) for webhook in page]}
    return render(request, "team/alerts.html", context, status=400 if form.errors else 200)


@require_POST
def test(request: HttpRequest, id: int) -> HttpResponse:
    if alerting.send_test(get_object_or_404(Webhook, pk=id)):
        messages.success(request, "The test was delivered.")
    else:
        messages.error(request, "The test was not delivered. The list says why.")
    return redirect("alerts")


@require_POST
def delete(request: HttpRequest, id: int) -> HttpResponse:
    get_object_or_404(Webhook, pk=id).delete()
    return redirect("alerts")
