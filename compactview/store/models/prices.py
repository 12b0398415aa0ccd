"""The team's own prices. They hold for every project."""

from decimal import Decimal

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

# In dollars per million tokens. With the bound on token counts, it keeps every cost inside a 64-bit column.
MAX_RATE = 10_000


def _rate() -> "models.DecimalField[str | float | Decimal | None, Decimal | None]":
    bounds = [MinValueValidator(0), MaxValueValidator(MAX_RATE)]
    return models.DecimalField(max_digits=11, decimal_places=6, null=True, blank=True, validators=bounds)


class OwnPrice(models.Model):
    """Either an alias, or all five rates."""

    model = models.CharField(max_length=200, unique=True)
    alias = models.CharField(max_length=200, blank=True)
    input = _rate()
    output = _rate()
    cache_read = _rate()
    cache_write = _rate()
    cache_write_1h = _rate()
    updated_at = models.DateTimeField(auto_now=True)


class Discount(models.Model):
    """At most one row."""

    percent = models.DecimalField(
        max_digits=5, decimal_places=2, validators=[MinValueValidator(0), MaxValueValidator(99)]
    )
    updated_at = models.DateTimeField(auto_now=True)
