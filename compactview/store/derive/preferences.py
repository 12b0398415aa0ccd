"""What people have set that changes a project's analysis."""

from compactview.analysis.preferences import Preferences
from compactview.pricing.price_lists import PriceList
from compactview.pricing.rates import Rates
from compactview.store import models


def preferences_of(project: models.Project) -> Preferences:
    return Preferences(tuple(project.pin_set.order_by("phrase").values_list("phrase", flat=True)), price_list())


def price_list() -> PriceList:
    prices, discount = list(models.OwnPrice.objects.all()), models.Discount.objects.first()
    return PriceList(
        {p.model: Rates(*(float(getattr(p, name)) for name in Rates._fields)) for p in prices if not p.alias},
        {price.model: price.alias for price in prices if price.alias},
        1 - float(discount.percent) / 100 if discount else 1,
    )


def price_basis() -> str:
    """Returns the words that complete "Costs are at ...", such as "list prices less 10%"."""
    rates = "your own and list prices" if models.OwnPrice.objects.exists() else "list prices"
    discount = models.Discount.objects.exclude(percent=0).first()
    return f"{rates} less {float(discount.percent):g}%" if discount else rates
