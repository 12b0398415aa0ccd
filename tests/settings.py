"""The real settings, with a scratch data folder and nothing from the developer's environment but the test database."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith(("ANTHROPIC_", "CLAUDE_", "COMPACTVIEW_"))]:
    del os.environ[name]
os.environ["COMPACTVIEW_HOME"] = tempfile.mkdtemp(prefix="compactview-tests-")
# Tests judge statements by words, unless they ask for the fixture `real_model`.
os.environ["COMPACTVIEW_MODEL"] = "off"
atexit.register(shutil.rmtree, os.environ["COMPACTVIEW_HOME"], ignore_errors=True)
if url := os.environ.get("TEST_DATABASE_URL"):
    os.environ["COMPACTVIEW_DATABASE_URL"] = url

from compactview.settings import *  # noqa: E402, F403
from compactview.settings import DATA_DIR, DATABASES, MIDDLEWARE  # noqa: E402

if not url:
    # A file, so that threads share it the way they do in a running server.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# It would list every static file for each test client. The tests of real servers cover it.
MIDDLEWARE.remove("servestatic.middleware.ServeStaticMiddleware")
