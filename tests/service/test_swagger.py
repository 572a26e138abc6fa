import json

import pytest

from tests.harness import WINE


def execute_fit(page, url, method=None):
    page.goto(f"{url}/docs")
    operation = page.locator("#operations-fit-upload_and_fit")
    operation.locator(".opblock-summary-control").click()
    operation.locator("tr[data-property-name=file] input[type=file]").set_input_files(WINE)
    if method:
        operation.locator("tr[data-property-name=method] select").select_option(method)
    operation.get_by_role("button", name="Execute").click()
    return json.loads(operation.locator(".live-responses-table .highlight-code pre").inner_text())


@pytest.mark.parametrize("method", [None, "lda", "divergence", "min-error", "auto"])
def test_a_file_and_execute_give_a_job(page, service, method):
    job = execute_fit(page, service.url, method)
    assert job.get("method") == (method or "gradient-lda"), job
    assert service.api.ended(job["id"])["status"] == "succeeded"


def test_options_are_described_fields_that_start_blank(page, service):
    execute_fit(page, service.url)
    row = page.locator("#operations-fit-upload_and_fit tr[data-property-name=solver]")
    assert {"accelerated", "paper", "householder"} <= set(row.locator("option").all_inner_texts())
    assert row.locator("select").input_value() == ""
    assert "Sharma" in row.inner_text()


def test_authorize_sends_the_key(page, start_service):
    service = start_service(workers=0, api_keys="the-key")
    page.goto(f"{service.url}/docs")
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill("the-key")
    page.get_by_label("Apply credentials").click()
    page.locator(".close-modal").click()
    operation = page.locator("#operations-jobs-list_jobs")
    operation.locator(".opblock-summary-control").click()
    operation.get_by_role("button", name="Execute").click()
    reply = operation.locator(".live-responses-table .highlight-code pre").inner_text()
    assert json.loads(reply) == {"items": [], "damaged": [], "next": None}
