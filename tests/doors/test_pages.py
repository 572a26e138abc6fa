import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.harness import ENDLESS, WINE, blobs

expect.set_options(timeout=60_000)

MARKUP = ["<img src=x onerror=alert(1)>", "</script><b>%{x}", '<a href="/docs">&amp;</a>']


def traces(page, plot):
    page.wait_for_selector(f"#{plot} .scatterlayer .trace", state="attached")
    return page.evaluate("(id) => document.getElementById(id).data", plot)


def clouds(page):
    return [trace for trace in traces(page, "view") if trace["mode"] == "markers"]


def headings(page):
    return page.locator("h2").all_inner_texts()


def upload(page, url, path):
    page.goto(url)
    page.set_input_files("input[name=file]", path)


def test_a_file_uploaded_at_the_root_leads_to_its_report(page, service):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    upload(page, service.url, WINE)
    page.get_by_role("button", name="Fit").click()
    expect(page.locator("#view .point")).to_have_count(178)
    expect(page.locator("#view .js-line")).to_have_count(3)
    assert traces(page, "curve")[0]["y"]
    assert "flavanoids" in page.inner_text("#features")
    assert all(url.startswith(service.url) for url in requests)
    for link in page.locator("#downloads a").all():
        assert service.api.get(link.get_attribute("href")).status_code == 200
    report = page.url
    page.get_by_role("link", name="Upload and jobs").click()
    page.locator("#jobs a").first.click()
    expect(page).to_have_url(report)


def test_the_form_offers_the_method_s_options_and_shows_a_refusal(page, service):
    upload(page, service.url, WINE)
    page.get_by_text("More options").click()
    page.fill("[name=alpha]", "2")
    page.select_option("[name=method]", "divergence")
    expect(page.locator("[name=alpha]")).to_be_hidden()
    page.fill("[name=pooling]", "7")
    page.get_by_role("button", name="Fit").click()
    expect(page.locator("#problem")).to_contain_text("`pooling` cannot be")
    assert "422" in page.errors.pop()
    page.fill("[name=pooling]", "0.1")
    page.fill("[name=restarts]", "3")
    page.get_by_role("button", name="Fit").click()
    expect(page.locator("#view .point")).to_have_count(178)
    assert {trace["name"] for trace in traces(page, "curve")} == {"start 1", "start 2", "start 3"}


def test_the_chosen_axes_show_the_projection_and_its_ellipses(page, client):
    X, y = blobs(200, 6, 4)
    job = client.fit(X, y, method="divergence", restarts=1)
    page.goto(client.report_url(job))
    page.select_option("#axis-y", "2")
    Y, signature = client.transform(job, X)[y == "class 0"], client.result(job).signatures[0]
    cloud, outline = (trace for trace in traces(page, "view") if trace["name"] == "class 0")
    np.testing.assert_allclose(np.transpose([cloud["x"], cloud["y"]]), Y[:, ::2], atol=1e-3)
    offsets = np.transpose([outline["x"], outline["y"]]) - signature.mean[::2]
    inverse = np.linalg.inv(np.array(signature.covariance)[::2, ::2])
    np.testing.assert_allclose(((offsets @ inverse) * offsets).sum(axis=1), 5.9915, rtol=1e-4)
    page.locator("#legend button").first.click()
    assert [trace["opacity"] == 1 for trace in clouds(page)] == [True, False, False, False]


def test_wide_data_leads_with_held_out_error_and_one_axis_gives_histograms(page, client):
    job = client.fit(np.random.default_rng(0).normal(size=(40, 300)), ["a", "b"] * 20)
    page.goto(client.report_url(job))
    assert headings(page)[:2] == ["Error on held-out rows", "The projected classes"]
    cells = [int(text or 0) for text in page.locator("#confusion .cell").all_inner_texts()]
    assert cells == np.ravel(client.result(job).validation.confusion).tolist()
    assert "no better than guessing" in page.inner_text("#warnings")
    assert [sum(trace["y"]) for trace in traces(page, "view")] == [20, 20]


def test_many_histograms_get_a_line_each(page, client):
    page.goto(client.report_url(client.fit(*blobs(600, 12, 10), n_components=1)))
    assert [min(trace["y"]) for trace in traces(page, "view")] == list(range(10))
    expect(page.locator("#view .ytick")).to_have_count(10)


def test_a_report_with_no_validation_offers_it(page, client):
    page.goto(client.report_url(client.fit(WINE, cv=0)))
    assert "unknown" in page.inner_text(".tiles")
    page.click("#validate")
    expect(page.locator("#confusion")).to_be_visible()


def test_the_curve_moves_while_the_job_runs(page, client):
    page.goto(client.report_url(client.submit(*blobs(), **ENDLESS)))
    reached = traces(page, "curve")[0]["x"][-1]
    while traces(page, "curve")[0]["x"][-1] <= reached:
        page.wait_for_timeout(50)
    expect(page.locator("#state")).to_contain_text("log J = ")
    page.click("#cancel")
    expect(page.get_by_text("The job was canceled")).to_be_visible()
    assert 1 < len(traces(page, "curve")[0]["x"]) < 10_100


def test_a_failed_job_tells_why(page, client):
    page.goto(client.report_url(client.submit(*blobs(), **ENDLESS, time_limit=1)))
    expect(page.locator(".notice.bad:visible")).to_contain_text("The job failed.")


def test_auto_shows_what_it_tried(page, client):
    job = client.fit(*blobs(), method="auto")
    page.goto(client.report_url(job))
    tried = client.result(job).candidates
    expect(page.locator("#candidates tbody tr")).to_have_count(len(tried))
    assert next(each.method for each in tried if each.chosen) in page.inner_text(".chosen")


def test_a_new_scene_is_coloured_by_prediction(page, client):
    X, y = blobs(300)
    job = client.fit(X + 0.3, method="mlest", form="shift", source=client.fit(X, y))
    page.goto(client.report_url(job))
    assert {trace["name"] for trace in clouds(page)} == set(y)
    expect(page.locator("#proportions tbody tr")).to_have_count(3)


@pytest.mark.parametrize(("n", "c", "groups"), [(100_000, 40, 40), (6000, 2000, 8)])
def test_a_large_table_gives_a_small_page(page, client, n, c, groups):
    X, y = blobs(n, 14, c)
    y[:5] = "a rare one" if c == 40 else y[:5]
    reply = page.goto(client.report_url(client.fit(X, y, cv=2)))
    drawn = clouds(page)
    looks = {(trace["marker"]["color"], trace["marker"]["symbol"]) for trace in drawn}
    assert len(looks) == len(drawn) == groups + (c == 40)
    assert all(trace["x"] for trace in drawn)
    assert sum(len(trace["x"]) for trace in drawn) < 6000
    assert len(reply.body()) < 2**20


@pytest.mark.parametrize("saved", [False, True])
def test_names_stay_text_in_the_page_and_in_its_saved_copy(page, client, tmp_path, saved):
    X, _ = blobs(30, 3)
    path = tmp_path / "<i>table.csv"
    pd.DataFrame(X, columns=MARKUP).assign(kind=MARKUP * 10).to_csv(path, index=False)
    page.goto(client.report_url(client.fit(path, "kind", cv=2)))
    if saved:
        with page.expect_download() as download:
            page.get_by_role("link", name="Save as one file").click()
        download.value.save_as(tmp_path / "report.html")
        page.context.set_offline(True)
        page.goto((tmp_path / "report.html").as_uri())
        with page.expect_download() as download:
            page.get_by_role("link", name="W.csv").click()
        assert list(pd.read_csv(download.value.path())["feature"]) == MARKUP
    expect(page.locator("#view .point")).to_have_count(30)
    assert page.inner_text("h1") == path.name
    for part in ("#legend", "#features", "#separability"):
        assert all(name in page.inner_text(part) for name in MARKUP)
    names = page.locator("#view .annotation-text").all_text_contents()
    assert names
    assert all(any(text.startswith(name.rstrip("…")) for text in MARKUP) for name in names)
    assert page.locator("main img, main b, main i, #view a").count() == 0


def test_a_browser_with_the_key_as_its_password_gets_everything(browser, start_service):
    service = start_service(workers=1, api_keys="the-key")
    assert service.api.get("/").status_code == 401
    with browser.new_context(
        http_credentials={"username": "anyone", "password": "the-key"}
    ) as context:
        page = context.new_page()
        upload(page, service.url, WINE)
        page.get_by_role("button", name="Fit").click()
        expect(page.locator("#view .point")).to_have_count(178)


def test_pages_run_the_service_s_scripts_alone(api, wine):
    for path in ("/", wine.links["report"]):
        assert (
            "default-src 'none'; script-src 'self';"
            in api.get(path).headers["content-security-policy"]
        )
    assert api.get("/assets/base.html").status_code == 404
