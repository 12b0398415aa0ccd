"""The rates in use, and a team's own prices and discount."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_http_methods, require_POST

from compactview.history.text import one_line
from compactview.pricing.rates import Rates, list_rates
from compactview.reports.costs.prices import list_source, rates_in_use
from compactview.store.derive.repricing import repricing
from compactview.store.models import Discount, OwnPrice
from compactview.web.filters import SelectionForm, filters
from compactview.web.model_forms import ModelForm

_REPRICING_NOTICE = "Stored costs are being worked out again."


class PriceForm(ModelForm[OwnPrice]):
    class Meta:
        model = OwnPrice
        fields = ["model", "alias", *Rates._fields]
        labels = {"alias": "Priced as", "cache_write": "Write, 5 min", "cache_write_1h": "Write, 1 h"}

    def clean(self) -> dict[str, Any] | None:
        alias, rates = self.cleaned_data.get("alias"), [self.cleaned_data.get(name) for name in Rates._fields]
        if self.errors:
            return self.cleaned_data
        if any(rate is not None for rate in rates) if alias else None in rates:
            raise forms.ValidationError("Give either the model to price it as, or all five rates.")
        known = OwnPrice.objects.filter(model=alias, alias="").exclude(pk=self.instance.pk).exists()
        if alias and not known and not list_rates(alias, timezone.now().date()):
            raise forms.ValidationError(f"{alias} has no price of its own.")
        return super().clean()


class DiscountForm(ModelForm[Discount]):
    class Meta:
        model = Discount
        fields = ["percent"]


@require_http_methods(["GET", "POST"])
def prices(request: HttpRequest) -> HttpResponse:
    name = one_line((request.POST or request.GET).get("model" if request.POST else "edit", ""))
    form = PriceForm(
        request.POST or None, instance=OwnPrice.objects.filter(model=name).first(), initial={"model": name}
    )
    if form.is_valid():
        with repricing():
            form.save()
        messages.success(request, _REPRICING_NOTICE)
        return redirect("prices")
    selection = filters(request, SelectionForm).selection
    context = {
        "rows": rates_in_use(selection, timezone.now().date()),
        "source": list_source(),
        "price_form": form,
        "discount": Discount.objects.first(),
        "waiting": selection.waiting().count(),
    }
    return render(request, "costs/prices.html", context, status=400 if form.errors else 200)


@require_POST
def remove_price(request: HttpRequest, id: int) -> HttpResponse:
    with repricing():
        get_object_or_404(OwnPrice, pk=id).delete()
    messages.success(request, _REPRICING_NOTICE)
    return redirect("prices")


@require_POST
def discount(request: HttpRequest) -> HttpResponse:
    form = DiscountForm(request.POST)
    if not form.is_valid():
        messages.error(request, "A discount is a percentage from 0 to 99.")
        return redirect("prices")
    with repricing():
        Discount.objects.all().delete()
        if form.cleaned_data["percent"]:
            form.save()
    messages.success(request, _REPRICING_NOTICE)
    return redirect("prices")
