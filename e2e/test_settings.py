from playwright.sync_api import expect

from e2e.steps import button, confirm, fill, follow, navigating, open_dialog, submit
from tests.support.api import SETS, cases


def test_a_key_is_shown_once_and_works_until_it_is_revoked(page, tenant):
    follow(page, "Settings")
    dialog = open_dialog(page, "New key…")
    fill(dialog, name="CI")
    dialog.get_by_label("evals:read").check()
    button(dialog, "Create key").click()
    client = tenant.client(dialog.locator("pre").inner_text())
    submit(page, dialog, "Done")
    assert client.key not in page.content()
    assert (client.get(SETS).status_code, client.post(SETS).status_code) == (200, 403)
    confirm(page, page.get_by_role("row", name="CI"), "Revoke", "Revoked the key.")
    assert client.get(SETS).status_code == 401


def test_a_dataset_is_created_switched_to_and_deleted(page, api):
    follow(page, "Settings")
    dialog = open_dialog(page, "New dataset…")
    fill(dialog, name="staging")
    submit(page, dialog, "Create dataset")
    api.headers["X-Dataset-ID"] = "staging"
    api.create(cases("a"))
    page.get_by_label("Dataset: default").click()
    follow(page, "staging")
    follow(page, "core")
    assert "dataset=staging" in page.url
    follow(page, "Settings")
    confirm(page, page.get_by_role("row", name="staging current"), "Delete", "Deleted the dataset staging.")
    assert api.get(SETS).status_code == 404


def test_members_are_added_changed_and_removed_but_one_admin_stays(page, tenant):
    email = f"new@{tenant.name}.example"
    follow(page, "Settings")
    page.get_by_label(f"Role of {page.email}").select_option("viewer")
    expect(page.locator("#toast")).to_contain_text("only admin")
    expect(page.get_by_label(f"Role of {page.email}")).to_have_value("admin")
    dialog = open_dialog(page, "Add member…")
    fill(dialog, email=email, password="a long password")
    submit(page, dialog, "Add member", f"Added {email}.")
    navigating(page, lambda: page.get_by_label(f"Role of {email}").select_option("member"))
    expect(page.get_by_label(f"Role of {email}")).to_have_value("member")
    confirm(page, page.get_by_role("row", name=email), "Remove", "Removed the member.")
    expect(page.get_by_text(email)).to_have_count(0)
