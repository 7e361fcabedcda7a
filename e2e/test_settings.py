import re

from playwright.sync_api import expect

from e2e.steps import button, confirm, fill, follow, navigating, open_dialog, submit
from tests.support.api import SETS, cases
from tests.support.tenant import PASSWORD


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


def role_of(page, email):
    return page.get_by_role("combobox", name=f"Role of {email}")


def change_role(page, email, role, answer):
    role_of(page, email).select_option(role)
    expect(page.locator("#confirm")).to_contain_text(re.compile(f"role of {email} from \\w+ to {role}\\?"))
    button(page.locator("#confirm"), answer).click()


def test_a_person_is_invited_made_an_editor_reset_and_removed(page, new_page, tenant):
    email, guest = f"new@{tenant.name}.example", new_page(tenant.server.url)
    follow(page, "Settings")
    dialog = open_dialog(page, "Invite…")
    fill(dialog, email=email)
    button(dialog, "Create link").click()
    guest.goto(dialog.locator("pre").inner_text())
    submit(page, dialog, "Done")
    expect(page.get_by_role("row", name=email)).to_contain_text("invited")
    fill(guest, password=PASSWORD)
    submit(guest, guest, "Create account")
    expect(button(guest, "New eval set…").first).to_be_disabled()

    page.reload()
    change_role(page, email, "admin", "Cancel")
    expect(role_of(page, email)).to_have_value("viewer")
    assert tenant.roles()[email] == "viewer"
    change_role(page, page.email, "viewer", "Change role")
    expect(page.locator("#toast")).to_contain_text("only admin")
    expect(role_of(page, page.email)).to_have_value("admin")
    navigating(page, lambda: change_role(page, email, "editor", "Change role"))
    guest.reload()
    expect(button(guest, "New eval set…").first).to_be_enabled()

    button(page.get_by_role("row", name=email), "Reset link").click()
    guest.goto(page.get_by_role("dialog").locator("pre").inner_text())
    submit(page, page, "Done")
    fill(guest, password="another password")
    submit(guest, guest, "Set password")
    expect(guest.get_by_role("heading", level=1)).to_have_text("Eval sets")

    confirm(page, page.get_by_role("row", name=email), "Remove", "Removed the member.")
    guest.reload()
    expect(guest.get_by_role("heading")).to_have_text("Sign in")


def test_a_viewer_looks_after_their_own_account(sign_in, tenant):
    page = sign_in("viewer")
    elsewhere = tenant.sign_in(page.email)
    navigating(page, page.get_by_title("Your account").click)
    dialog = open_dialog(page, "Change name…")
    fill(dialog, full_name="<b>V</b>")
    submit(page, dialog, "Save name", "Saved your name.")
    expect(page.get_by_role("row", name="Name")).to_contain_text("<b>V</b>")
    confirm(page, page, "End other sessions", "Signed out everywhere else.")
    assert elsewhere.get(SETS).status_code == 401

    dialog = open_dialog(page, "Change password…")
    fill(dialog, current_password="not this", password=" another password ")
    button(dialog, "Change password").click()
    expect(dialog).to_contain_text("not your current password")
    fill(dialog, current_password=PASSWORD)
    submit(page, dialog, "Change password", "Changed your password.")
    assert tenant.sign_in(page.email, " another password ").get(SETS).status_code == 200
