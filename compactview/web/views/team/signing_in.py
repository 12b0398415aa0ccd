"""Signing in and out, and changing one's password."""

from typing import Any

from django.conf import settings
from django.contrib.auth import views
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse_lazy

login = views.LoginView.as_view(template_name="team/login.html")
logout = views.LogoutView.as_view(next_page="login")


class PasswordChange(SuccessMessageMixin, views.PasswordChangeView):  # type: ignore[type-arg]
    template_name = "team/password.html"
    success_url = reverse_lazy("password")
    success_message = "Your password is changed, and your other sessions are signed out."


def locked_out(request: HttpRequest, *_: Any, **__: Any) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    response = render(request, "team/login.html", {"wait_minutes": seconds // 60}, status=429)
    response["Retry-After"] = seconds
    return response
