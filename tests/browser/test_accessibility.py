from axe_playwright_python.sync_playwright import Axe

LISTS = ["/", "/conversations/", "/compactions/", "/findings/", "/findings/no-summary/", "/costs/", "/imports/"]
LISTS += ["/conversations/hslw25mm4rta/resume/", "/costs/payoffs/", "/costs/what-if/"]


def test_axe_finds_nothing_serious_in_light_or_dark(compaction_page):
    page = compaction_page
    links = [page.locator(f'main a[href^="/{kind}/"]').first for kind in ("conversations", "calls", "messages")]
    faults = []
    for address in [page.url, *(link.get_attribute("href") for link in links), *LISTS, "/search/?q=orders-prod"]:
        page.goto(address)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            faults += [
                (address, scheme, fault["id"], fault["nodes"][0]["html"])
                for fault in Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
                if fault["impact"] in ("serious", "critical")
            ]
    assert faults == []
