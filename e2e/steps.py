"""What a person does on the pages, by the names that they see."""

from playwright.sync_api import expect


def cookies_of(session):
    return [
        {"name": name, "value": value, "url": str(session.base_url)}
        for name, value in session.cookies.items()
    ]


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


def link(where, name):
    return where.get_by_role("link", name=name, exact=True)


def field(where, name):
    return where.locator(f"[name={name}]:enabled")


def open_dialog(page, name):
    button(page, name).click()
    dialog = page.get_by_role("dialog")
    expect(dialog).to_be_visible()
    return dialog


def fill(where, **values):
    for name, value in values.items():
        field(where, name).fill(value)


def choose_file(dialog, name, content):
    buffer = content if isinstance(content, bytes) else content.encode()
    field(dialog, "file").set_input_files({"name": name, "mimeType": "text/plain", "buffer": buffer})


def navigating(page, action):
    """Waits until the page that the action leads to has run its scripts."""
    # Else the present page's own late event would be taken for the next one's.
    page.wait_for_load_state()
    with page.expect_event("load"):
        action()


def submit(page, where, name, says=None):
    navigating(page, button(where, name).click)
    if says:
        expect(page.locator("#toast")).to_contain_text(says)


def confirm(page, where, name, says):
    button(where, name).click()
    navigating(page, page.locator("#confirm [value=yes]").click)
    expect(page.locator("#toast")).to_contain_text(says)


def follow(page, name):
    navigating(page, link(page, name).first.click)


def pick(page, label, option):
    navigating(page, lambda: page.get_by_label(label, exact=True).select_option(option))


def search(page, label, text):
    page.get_by_label(label).fill(text)
    navigating(page, lambda: page.keyboard.press("Enter"))


def listed_cases(page):
    return page.locator("#cases td.main > a")


def stat(where, label):
    return where.locator(f"dt:text-is('{label}') + dd")
