"""What a person does on the page, by the words that they see."""

import re

from playwright.sync_api import expect

PHONE = {"viewport": {"width": 320, "height": 740}}


def csv(header, rows, delimiter=","):
    return "\n".join([header, *(delimiter.join(map(str, row)) for row in rows)])


def upload(page, text, name="results.csv", label="A file: Excel"):
    page.get_by_label(label).set_input_files({"name": name, "mimeType": "text/plain", "buffer": text.encode()})


def paste(page, text):
    page.get_by_label("Or type or paste").fill(text)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def unfold(page, title):
    page.locator("summary", has_text=title).click()


def menu(page, name):
    return page.get_by_role("combobox", name=name, exact=True)


def textbox(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def fact(page, label):
    return page.locator(f"dt:text-is('{label}') + dd")


def alert(page):
    return page.locator("main [role=alert]")


def cells(page, label):
    return page.get_by_role("region", name=label).locator("tbody :is(th, td)")


def values_read(page):
    return cells(page, "The values as they were read")


def numbers_in(locator):
    return [float(number) for number in re.findall(r"-?[\d.]+", locator.inner_text().replace("\N{MINUS SIGN}", "-"))]


def saved(page, name):
    """The name and the content of what that button downloads."""
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def downloaded(page, name):
    return saved(page, name)[1]


def choose(page, file, label="A file: Excel"):
    """From the disk and through the dialog, which is how a browser knows it for the same file."""
    with page.expect_file_chooser() as chooser:
        page.get_by_label(label).click()
    chooser.value.set_files(file)


def only_rows_where(page, heading, comparison, value):
    page.get_by_role("button", name="Use only some rows").click()
    menu(page, "Only rows where").last.select_option(heading)
    menu(page, "Comparison").last.select_option(label=comparison)
    textbox(page, "Value").last.fill(value)


def give_center(page, text):
    menu(page, "From").select_option("A file")
    upload(page, text, "center.json", "The center\N{RIGHT SINGLE QUOTATION MARK}s file")


def adapt(page, name=""):
    expect(values_read(page).first).to_be_visible()
    textbox(page, "Name").fill(name)
    button(page, "Find my intervals").click()
    expect(page.locator(".plot").first).to_be_visible()


def check(page):
    button(page, "Check before publishing").click()
    expect(page.get_by_role("heading", name="What will be published")).to_be_focused()


def publish(page):
    button(page, "Publish the center").click()
    expect(page.get_by_role("heading", name="What partners get")).to_be_visible()
