import http.client
import json
import math
import re
import shutil
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from simulate import simulate

from bandsweep.dashboards.web.server import listen
from bandsweep.dashboards.writers.render import render
from bandsweep.studies.storage.database import Database
from bandsweep.trainers.errors import InputError

SMALL = "name: small\narms:\n  a: {method: sfd2d, search: {%s: [0.1, 0.2, 0.3]}}\nseeds: 2\n"


def ask(server, path, method="GET", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    connection.request(method, path, headers=headers)
    with connection.getresponse() as answer:
        return answer.status, answer.read()


def by_settings(settings, seed, split):
    return [settings["p"] + settings["eta"] + seed % 7]


@pytest.fixture(scope="module")
def server(stored, serving):
    with serving(stored[0]) as running:
        yield running


def test_writes_are_refused(server):
    before = ask(server, "/api/studies")
    for method, path in (
        ("DELETE", "/api/studies/1"),
        ("POST", "/api/studies"),
        ("PUT", "/api/studies/1/note"),
        ("POST", "/api/trials/1/tell"),
    ):
        status, body = ask(server, path, method)
        assert status == 403 and b"read-only" in body
    assert ask(server, "/api/studies") == before
    assert len(json.loads(before[1])["study_summaries"]) == 5


def test_without_a_password_only_local_names_are_served(server):
    for host in ("localhost:9000", "127.0.0.1", "[::1]:80"):
        assert ask(server, "/", Host=host)[0] == 200
    for host in ("site.example", "localhost.site.example", "["):
        assert ask(server, "/", Host=host)[0] == 403


def test_a_password_guards_all_but_the_health_check(stored, serving):
    def login(password):
        return {"Authorization": "Basic " + b64encode(f"anyone:{password}".encode()).decode()}

    with serving(stored[0], "sé:cret") as server:
        assert ask(server, "/healthz")[0] == 200
        for path in ("/", "/api/studies", "/dashboard"):
            assert ask(server, path)[0] == ask(server, path, **login("wrong"))[0] == 401
            assert ask(server, path, Authorization="Basic ?")[0] == 401
            assert ask(server, path, Host="lab.example", **login("sé:cret"))[0] == 200
        assert ask(server, "/api/studies/1", "DELETE", **login("sé:cret"))[0] == 403


def test_an_open_address_needs_a_password_and_a_port_must_be_free(stored, server):
    with pytest.raises(InputError, match="BANDSWEEP_DASHBOARD_PASSWORD"):
        listen(stored[0], "0.0.0.0", 0, "")
    with pytest.raises(InputError, match=r"already in use.*--port"):
        listen(stored[0], "127.0.0.1", server.server_port, None)


def test_what_is_not_there_is_not_found(stored, server):
    query = urlencode({"study": stored[1].name})
    for path in ("/overview?study=no", "/trials?row=no", f"/files/no.csv?{query}"):
        assert ask(server, path)[0] == 404
    assert ask(server, f"/files/results.exe?{query}")[0] == 404


def test_every_page_renders_with_a_diverged_and_a_dead_run(location, serving):
    def objective(settings, seed, split):
        if settings["lr"] == 0.2:
            raise RuntimeError("dead on arrival")
        return [50, math.nan if settings["lr"] > 1 else 60 + settings["lr"] + seed % 7]

    text = "name: s\nseeds: 2\narms:\n  a: {search: {lr: [0.05, 0.1, 0.2, 1e6]}}\n  b: {lr: 1e6}\n"
    db = Database(location, create=True)
    simulate(text, db, objective)
    with serving(db) as server:
        page = ask(server, "/overview?study=s")[1].decode()
        assert "3 diverged, 1 failed" in page and "dead on arrival" in page
        paths = re.findall(r'(?:src|href)="(/[^"]*)"', page)
        for each in json.loads(ask(server, "/api/studies")[1])["study_summaries"]:
            paths += [f"/api/studies/{each['study_id']}{p}" for p in ("", "/param_importances")]
        assert len(paths) > 20
        assert [path for path in paths if ask(server, path)[0] not in (200, 302, 303)] == []


def test_it_starts_empty_and_follows_a_running_study(location, serving):
    db = Database(location, create=True)
    paths = ["/", "/overview?study=small", "/files/runs.csv?study=small", "/api/studies"]
    statuses = []
    with serving(db) as server, ThreadPoolExecutor(4) as pool:
        assert b"no study yet" in ask(server, "/")[1]

        def polled(*run):
            statuses.extend(pool.submit(ask, server, path) for path in paths)
            return by_settings(*run)

        simulate(SMALL % "p", db, polled, stop_after=2)
        assert b"PARTIAL" in ask(server, "/overview?study=small")[1]
        record = simulate(SMALL % "p", db, polled)
        assert {each.result()[0] for each in statuses} == {200}
        assert ask(server, paths[2])[1].decode() == render([record], "runs", "csv")
        assert b",accuracy," in ask(server, "/files/curves.csv?study=small")[1]
        assert [run.state for run in record.rows[0].runs] == ["done"] * 5


def test_a_redefined_row_shows_nothing_of_its_old_trials(tmp_path, serving):
    db = Database(tmp_path / "new.db", create=True)
    with serving(db) as server:
        for key in ("p", "eta"):
            simulate(SMALL % key, db, by_settings)
            (summary,) = json.loads(ask(server, "/api/studies")[1])["study_summaries"]
            path = f"/api/studies/{summary['study_id']}"
            detail = json.loads(ask(server, path)[1])
            assert [each["name"] for each in detail["union_search_space"]] == [key]
            importances = json.loads(ask(server, f"{path}/param_importances")[1])
            assert [each["name"] for each in importances["param_importances"][0]] == [key]


def test_in_a_browser(stored, server, absent):
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or absent("chromium")
    quiet = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    quiet += ["--disable-background-networking", "--disable-component-update"]
    errors, requests = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.set_default_timeout(90_000)
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("request", lambda request: requests.append(request.url))

        def plotted(id, kind):
            page.wait_for_function(
                "([id, kind]) => document.getElementById(id)?.data?.some("
                "trace => trace.type == kind && trace.x.length > 1)",
                arg=[id, kind],
            )

        page.goto(server.url)
        page.click(f"text={stored[1].name}")
        assert "R18 + <b>x</b>" in page.inner_text("#results table")
        assert "2 × RuntimeError: out of <memory>" in page.inner_text("#failures")
        with page.expect_download() as download:
            page.click("#results >> text=LaTeX")
        assert download.value.path().read_text() == render([stored[1]], "results", "latex")
        picture = page.locator("#figures img").first
        picture.scroll_into_view_if_needed()
        assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500

        page.click("#trials >> text=<b>x</b>")
        plotted("plot-history", "scatter")
        plotted("graph-hyperparameter-importances", "bar")
        plotted("graph-intermediate-values", "scatter")
        page.click("a[href$='/analytics']")
        plotted("graph-contour", "contour")
        page.click("a[href$='/trials']")
        page.wait_for_selector("text=Trial 0")
        page.click("#bandsweep")
        assert page.inner_text("h1") == "Studies"
    assert errors == []
    assert [url for url in requests if not url.startswith((server.url, "data:", "blob:"))] == []
