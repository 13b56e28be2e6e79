"""Querist behind nginx under a path prefix, and called from a page of another origin, in a real browser."""

import getpass
import grp
import os
import subprocess

import httpx
import pytest

from browser import chromium
from deployment import program
from harness import KEY, Service, Session, corpus, eventually, free_port, ok
from querist import Client

CONFIG = """
user {user}; daemon off; master_process off; pid {folder}/pid; events {{}}
http {{
  access_log off;
  client_body_temp_path {folder}/body; proxy_temp_path {folder}/proxy;
  fastcgi_temp_path {folder}/f; uwsgi_temp_path {folder}/u; scgi_temp_path {folder}/s;
  server {{ listen 127.0.0.1:{strips}; location /team/labels/ {{ proxy_pass {service}/; }} }}
  server {{ listen 127.0.0.1:{keeps}; location /team/labels {{ proxy_pass {service}; }} }}
  server {{ listen 127.0.0.1:{tool}; listen 127.0.0.1:{other}; default_type text/html; return 200 "<p>"; }}
}}
"""
USER = f"{getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name}"  # its default group may not exist
PORTS = {name: free_port() for name in ("strips", "keeps", "tool", "other")}
ORIGINS = {name: f"http://127.0.0.1:{port}" for name, port in PORTS.items()}
PUBLIC = ORIGINS["strips"] + "/team/labels"


@pytest.fixture(scope="module")
def proxied(tmp_path_factory):
    if not program("nginx"):
        pytest.skip("nginx is not installed")
    folder, data = tmp_path_factory.mktemp("nginx"), tmp_path_factory.mktemp("proxied")
    with Service(data, public_url=PUBLIC + "/", allowed_origins=ORIGINS["tool"] + "/") as service:
        (folder / "conf").write_text(CONFIG.format(user=USER, folder=folder, service=service.url, **PORTS))
        with subprocess.Popen([program("nginx"), "-p", folder, "-c", "conf", "-e", "stderr"]) as nginx:
            try:
                eventually(lambda: (folder / "pid").exists() or nginx.poll())
                assert nginx.poll() is None
                Session(service.api, "topics", corpus(20))
                yield service
            finally:
                nginx.terminate()


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page = context.new_page()
        page.asked, page.errors = [], []
        page.on("request", lambda request: page.asked.append(request.url))
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        yield page


@pytest.mark.parametrize("proxy", ["strips", "keeps"])
def test_an_invitation_signs_in_and_labels_through_the_proxy(proxied, page, proxy):
    with Client(proxied.url, KEY) as local:
        link = local.sign_in_link("annotator", annotator=proxy, sessions=["topics"])
    assert link.startswith(PUBLIC + "/#token=")
    page.goto(link if proxy == "strips" else link.replace(PUBLIC + "/", ORIGINS[proxy] + "/team/labels"))
    page.get_by_role("link", name="topics").click()
    page.locator("[aria-busy=false]").first.wait_for()
    page.keyboard.press("1")
    eventually(
        lambda: page.wait_for_timeout(50) or proxy in proxied.api.get("/v1/sessions/topics/events").text
    )
    assert all(url.startswith(ORIGINS[proxy] + "/team/labels") for url in page.asked)
    assert not page.errors


def test_without_a_public_address_the_clients_link_keeps_its_prefix(service):
    def strip_prefix(request):
        request.url = httpx.URL(service.url + request.url.path.removeprefix("/team"))
        return service.api.send(request)

    with Client("https://labels.example/team", KEY, transport=httpx.MockTransport(strip_prefix)) as client:
        link = client.invite("monitor")
    assert link.url.startswith("https://labels.example/team/#token=") and not link.local_only


def test_the_api_docs_run_from_our_own_files_and_call_through_the_prefix(proxied, page):
    policy = page.goto(PUBLIC + "/docs").headers["content-security-policy"]
    assert "script-src 'self';" in policy and "unsafe" not in policy
    page.get_by_text("/healthz").click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response(PUBLIC + "/healthz") as called:
        page.get_by_role("button", name="Execute").click()
    assert called.value.ok
    page.get_by_text("Request URL").wait_for()
    assert all(url.startswith((PUBLIC, "data:")) for url in page.asked)
    assert not page.errors


POLL = """([url, key]) => fetch(url + "/v1/sessions/topics/queries", {
  method: "POST",
  headers: { Authorization: `Bearer ${key}`, "Content-Type": "application/json", "Idempotency-Key": "k" },
  body: JSON.stringify({ annotator: "tool" }),
}).then((reply) => [reply.status, reply.headers.has("X-Request-Id")], () => "blocked")"""


def test_only_pages_of_an_allowed_origin_can_call(proxied, service, page):
    page.goto(ORIGINS["tool"])
    assert page.evaluate(POLL, [PUBLIC, KEY]) == [200, True]
    assert page.evaluate(POLL, [PUBLIC, "wrong"]) == [401, True]  # the tool can read a refusal too
    assert page.evaluate(POLL, [service.url, KEY]) == "blocked"  # by default none is allowed
    page.goto(ORIGINS["other"])
    assert page.evaluate(POLL, [PUBLIC, KEY]) == "blocked"
    ok(proxied.api.get("/v1/me"))
