"""Django settings. What a user can change comes from `COMPACTVIEW_*` variables, listed in docs/reference.md."""

import os
import secrets
import tempfile
from contextlib import suppress
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit
from wsgiref.headers import Headers

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

PACKAGE_DIR = Path(__file__).resolve().parent
# A wheel carries the templates and static files inside the package; a checkout has them beside it.
BASE_DIR = PACKAGE_DIR if (PACKAGE_DIR / "templates").is_dir() else PACKAGE_DIR.parent
DATA_DIR = Path(os.environ.get("COMPACTVIEW_HOME") or user_data_path("compactview", appauthor=False)).expanduser()


def _secret_key() -> str:
    """Return the key from the environment, or else the one in the data folder, which is made on first use."""
    path = DATA_DIR / "secret-key"
    try:
        DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        if given := os.environ.get("COMPACTVIEW_SECRET_KEY"):
            return given
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=DATA_DIR) as draft, suppress(FileExistsError):
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                # Linking is atomic, so two processes that start together both read the same, complete key.
                os.link(draft.name, path)
        return path.read_text()
    except OSError as error:
        raise ImproperlyConfigured(f"the data folder {DATA_DIR} cannot be used: {error.strerror}") from None


def _cache_versioned_files(headers: Headers, path: str, url: str) -> None:
    """Each folder in static/vendor has its version in its name, so its files never change."""
    if url.startswith("/static/vendor/"):
        headers["Cache-Control"] = "max-age=31536000, public, immutable"


def _private_sqlite_file() -> Path:
    """Return the path of the database, after making sure that only its owner can read it.

    SQLite would create the file readable by everyone. It gives its `-wal` and `-shm` files the mode of this one.
    """
    path = DATA_DIR / "compactview.sqlite3"
    # If the file cannot be made, connecting fails and says why.
    with suppress(OSError):
        path.touch(mode=0o600, exist_ok=False)
    # Release 0.1.0 left these open to other users.
    for file in (path, Path(f"{path}-wal"), Path(f"{path}-shm")):
        with suppress(OSError):
            if (mode := file.stat().st_mode) & 0o077:
                file.chmod(mode & 0o700)
    return path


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
        "NAME": _private_sqlite_file(),
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; PRAGMA cache_size=-20000;",
        },
    }


def _public_url() -> SplitResult | None:
    if not (given := os.environ.get("COMPACTVIEW_URL")):
        return None
    with suppress(ValueError):
        url = urlsplit(given.rstrip("/"))
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not url.path:
            return url
    raise ImproperlyConfigured("COMPACTVIEW_URL must look like https://compactview.example.com, without a path")


SECRET_KEY = _secret_key()
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1", "localhost", "[::1]"]
PUBLIC_URL = ""
# A server that others can reach stays closed even if its last account is deleted.
ALWAYS_REQUIRE_LOGIN = False
if _url := _public_url():
    PUBLIC_URL, ALWAYS_REQUIRE_LOGIN = _url.geturl(), True
    ALLOWED_HOSTS.append(_url.netloc.removesuffix(f":{_url.port}"))
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
    if _url.scheme == "https":
        SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
        SECURE_SSL_HOST = _url.netloc
        SECURE_REDIRECT_EXEMPT = [r"^health/$"]
        SECURE_HSTS_SECONDS = 365 * 24 * 3600
        SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
DATABASES = {"default": _database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ROOT_URLCONF = "compactview.web.urls"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_htmx",
    "compactview.store",
    "compactview.store.accounts",
    "compactview.web",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "django.middleware.common.CommonMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "compactview.web.middleware.database.limit_concurrent_requests",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "compactview.web.middleware.aliases.AliasMiddleware",
    "compactview.web.access.middleware.AccessMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "compactview.web.middleware.htmx.cache_headers",
    "compactview.web.middleware.time_zones.readers_zone",
    "axes.middleware.AxesMiddleware",
    "compactview.web.middleware.database.SnapshotMiddleware",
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
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "compactview.web.templatetags.figures",
                "compactview.web.templatetags.roles",
            ],
        },
    }
]
MESSAGE_STORAGE = "django.contrib.messages.storage.cookie.CookieStorage"
# Cookies ignore ports, so the usual names would clash with other Django sites on localhost.
CSRF_COOKIE_NAME = "compactview_csrf"
SESSION_COOKIE_NAME = "compactview_session"
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "overview"
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
# Count failures by name and address together, so that nobody can lock another person out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_DISABLE_ACCESS_LOG = True
AXES_LOCKOUT_CALLABLE = "compactview.web.views.team.signing_in.locked_out"

STATIC_URL = "/static/"
STATICFILES_DIRS = [BASE_DIR / "static"]
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False
SERVESTATIC_ADD_HEADERS_FUNCTION = _cache_versioned_files

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "img-src": ["'self'", "data:", "blob:"],
        # The hashes allow the two style elements that plotly.js adds: an empty one and one for maps.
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
    # An outage is logged once, with its cause, and not for each request that meets it.
    "filters": {"no_outages": {"()": lambda: lambda record: getattr(record, "status_code", None) != 503}},
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "django.request": {"level": "ERROR", "filters": ["no_outages"]},
        "django.security.DisallowedHost": {"level": "CRITICAL"},
    },
}
