"""The page in a real Chromium, driven as a reviewer drives it."""

from playwright.sync_api import expect

ARGUMENTS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

_PIXEL = """(canvas, [across, down]) =>
    [...canvas.getContext("2d").getImageData(across * canvas.width, down * canvas.height, 1, 1).data].slice(0, 3)"""


class Reviewer:
    """One person's tab."""

    def __init__(self, page, url, name):
        self.page, self.errors = page, []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda message: "Content Security" in message.text and self.errors.append(message.text))
        page.goto(url)
        page.locator("#name").fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("#reviewer")).to_have_text(name)
        self.settle()

    def settle(self):
        """Wait until nothing is being saved, and all that is on the stage has been drawn."""
        self.page.wait_for_selector("body[aria-busy=false]:has(#stage :is(.sample, .notice))")
        self.page.wait_for_selector("#stage:not(:has(.sample:not([data-shown])))")
        self.page.evaluate("new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn)))")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def choose(self, selector, value):
        self.page.select_option(selector, value)
        self.settle()

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    @property
    def title(self):
        return self.text("#about h2")

    def pixel(self, across=0.5, down=0.5):
        return tuple(self.page.locator("#stage canvas").first.evaluate(_PIXEL, [across, down]))

    def picture(self):
        return self.page.locator("#stage canvas").first.evaluate("(canvas) => canvas.toDataURL()")
