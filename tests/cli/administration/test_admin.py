from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from tests.web.access.people import PASSWORD


def test_a_weak_password_makes_no_account_and_so_no_shared_server(store):
    assert "too common" in store("admin", "lead", "--password-stdin", stdin="password\n", status=2).stderr
    store.environment["COMPACTVIEW_URL"] = "https://compactview.example.com"
    assert "compactview admin NAME" in store("serve", "--port", "0", status=2).stderr


def test_behind_a_tls_proxy_the_server_asks_for_a_login(store):
    store("admin", "lead", "--password-stdin", stdin=f"{PASSWORD}\n")
    store.environment["COMPACTVIEW_URL"] = "https://compactview.example.com"

    def answer(path, scheme="https"):
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("GET", path, headers={"Host": "compactview.example.com", "X-Forwarded-Proto": scheme})
            response = connection.getresponse()
            return response.status, response.getheader("Location")

    with store.start("serve", "--port", "0") as server:
        try:
            port = urlsplit(server.stderr.readline().split()[3]).port
            assert answer("/") == (302, "/login/?next=/")
            assert answer("/", "http") == (301, "https://compactview.example.com/")
            assert answer("/health/", "http") == (200, None)
        finally:
            server.kill()


def test_the_settings_of_a_team_server_pass_djangos_deployment_check(store):
    store.environment["COMPACTVIEW_URL"] = "https://compactview.example.com"
    assert "no issues" in store("manage", "check", "--deploy", "--fail-level", "WARNING").stdout


def test_a_public_url_with_a_path_is_refused(cli):
    cli.environment["COMPACTVIEW_URL"] = "https://example.com/compactview"
    assert "without a path" in cli("report", status=2).stderr
