from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def serious_faults(page):
    """What axe finds in the page as it stands, in light and in dark."""
    expect(page.get_by_text("Drawing the chart…")).to_have_count(0)
    faults = []
    # Only colours change with the scheme.
    for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
        page.emulate_media(color_scheme=scheme)
        found = Axe().run(page, options={"resultTypes": ["violations"], **rules}).response["violations"]
        faults += [
            (page.url, scheme, fault["id"], fault["nodes"][0]["html"])
            for fault in found
            if fault["impact"] in ("serious", "critical")
        ]
    page.emulate_media(color_scheme="light")
    return faults
