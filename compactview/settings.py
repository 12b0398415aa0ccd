"""Django settings. What a user can change comes from `COMPACTVIEW_*` variables, listed in docs/reference.md."""

import os
import secrets
import tempfile
from contextlib import suppress
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries the templates and static files inside the package; a checkout has them beside it.
BASE_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = Path(os.environ.get("COMPACTVIEW_HOME") or user_data_path("compactview", appauthor=False)).expanduser()


def _secret_key() -> str:
    path = DATA_DIR / "secret-key"
    try:
        if not path.exists():
            DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=DATA_DIR) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                # Of two processes that start together, one wins, and neither reads half a key.
                os.link(draft.name, path)
        return path.read_text()
    except OSError as error:
        raise ImproperlyConfigured(f"the data folder {DATA_DIR} cannot be used: {error.strerror}") from None


def _database() -> dict[str, Any]:
    if url := os.environ.get("COMPACTVIEW_DATABASE_URL"):
        if not url.startswith(("postgres://", "postgresql://")):
            raise ImproperlyConfigured("COMPACTVIEW_DATABASE_URL must start with postgresql://")
        if find_spec("psycopg") is None:
            raise ImproperlyConfigured("PostgreSQL needs the postgres extra: pip install 'psycopg[binary]'")
        try:
            return dict(dj_database_url.parse(url))
        except ValueError:
            raise ImproperlyConfigured("COMPACTVIEW_DATABASE_URL is not a valid URL") from None
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": DATA_DIR / "compactview.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; PRAGMA cache_size=-20000;",
        },
    }


SECRET_KEY = _secret_key()
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
DATABASES = {"default": _database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ROOT_URLCONF = "compactview.web.urls"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "compactview.store",
    "compactview.web",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "compactview.web.fragments.private_pages",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "compactview.web.navigation.navigation",
            ],
            "builtins": ["django.contrib.humanize.templatetags.humanize", "compactview.web.templatetags.figures"],
        },
    }
]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
# Cookies ignore ports, so the usual name would clash with other Django sites on localhost.
CSRF_COOKIE_NAME = "compactview_csrf"
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

_plotly = distribution("plotly")
PLOTLY_PREFIX = f"plotly-{_plotly.version}"
STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static", (PLOTLY_PREFIX, Path(str(_plotly.locate_file("plotly/package_data"))))]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False
SERVESTATIC_IMMUTABLE_FILE_TEST = r"^/static/plotly-"

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:", "blob:"],
        # plotly.js adds an empty style element, which it then fills, and one for maps.
        "style-src": [
            "'self'",
            "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='",
            "'sha256-+T/hjl2XrgJTzSRmeB5fsPRFBPiVBrjXputZE8EKXwg='",
        ],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}, "django.security.DisallowedHost": {"level": "CRITICAL"}},
}
