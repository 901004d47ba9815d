"""The HTML map in a real Chromium, driven with real mouse and key events over its DevTools pipe."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import wordkiln as wk

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    CHROMIUM is None or sys.platform == "win32", reason="needs chromium on PATH, and a POSIX shell"
)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1280,900"
)
TITLE = "</title><b>{{content}}"


class Browser:
    def __init__(self, profile):
        flags = [*FLAGS.split(), f"--user-data-dir={profile}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")
        # Chromium takes commands on descriptor 3 and answers on 4. The alarm ends a hung one.
        start = (
            "import os, signal, sys; os.dup2(0, 3); os.dup2(1, 4); os.dup2(2, 1); "
            "signal.alarm(300); os.execv(sys.argv[1], sys.argv[1:])"
        )
        self.process = subprocess.Popen(
            [sys.executable, "-c", start, CHROMIUM, *flags, "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.session, self.events = {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def receive(self):
        message = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "Chromium has ended"
            message += byte
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self.receive()):
            pass
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        self.events.clear()
        loader = self.call("Page.navigate", url=path.as_uri())["loaderId"]
        self.call("Page.setLifecycleEventsEnabled", enabled=True)
        while not any(
            (event["name"], event["loaderId"]) == ("load", loader)
            for event in self.seen("Page.lifecycleEvent")
        ):
            self.receive()

    def value(self, expression):
        """Once the next frame is drawn."""
        script = f"new Promise(requestAnimationFrame).then(() => {expression})"
        answer = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll('{selector}')].map(e => e.textContent)")

    def place(self, word):
        x, y = self.value(f"onScreen()[words.indexOf({json.dumps(word)})]")
        return x + self.value("canvas.getBoundingClientRect().left"), y

    def mouse(self, kind, x, y, **more):
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", x=x, y=y, **more)

    def drag(self, start, end):
        for kind, place in (("Pressed", start), ("Moved", end), ("Released", end)):
            self.mouse(kind, *place, button="left", clickCount=1)

    def search(self, text):
        self.value("(byId('search').focus(), byId('search').select())")
        self.call("Input.insertText", text=text)
        self.call("Input.dispatchKeyEvent", type="keyDown", key="Enter")

    def close(self):
        self.process.terminate()
        self.process.communicate()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def page(browser, kv, awkward, tmp_path):
    words = {"<i>odd": awkward, "plain": kv.index_to_key[:90:2]}
    wk.plot.html(kv, path := tmp_path / "map.html", words, method="pca", title=TITLE)
    browser.open(path)
    yield browser
    assert not browser.seen("Runtime.exceptionThrown")
    requested = {event["request"]["url"] for event in browser.seen("Network.requestWillBeSent")}
    assert requested == {path.as_uri()}


def test_a_click_lists_the_neighbours_among_all_words(page, kv):
    page.drag(page.place("b4"), page.place("b4"))
    assert page.texts("#chosen") == ["b4"]
    expected = [f"{word}{cosine:.3f}" for word, cosine in kv.most_similar("b4")]
    assert page.texts("#neighbours li") == expected
    assert 0 < len(page.texts("#neighbours :disabled")) < 10
    mapped = page.texts("#neighbours :enabled span")[0]
    page.value("document.querySelector('#neighbours :enabled').click()")
    assert page.texts("#chosen") == [mapped]


def test_search_finds_awkward_words_and_they_stay_text(page, awkward):
    for word in map(str, awkward):
        page.search(word.upper())
        assert page.texts("#chosen") == [word]
        assert page.value("words[labels[0].word]") == word
    assert page.value("document.title") == TITLE
    assert page.texts("#legend li") == ["● <i>odd", "● plain"]
    assert page.texts("img, b, i") == []
    page.search("zebra")
    assert page.texts("#status") == ["No such word on this map."]


def test_zoom_holds_the_point_under_the_mouse_and_drag_moves_the_map(page):
    (x, y), (other_x, _) = page.place("a0"), page.place("b0")
    picture = page.value("canvas.toDataURL()")
    page.mouse("Wheel", x, y, deltaX=0, deltaY=-400)
    assert page.place("a0") == pytest.approx((x, y), abs=3)
    assert (page.place("b0")[0] - x) / (other_x - x) > 2
    assert page.value("canvas.toDataURL()") != picture
    page.value("byId('reset').click()")
    page.drag((700, 300), (740, 280))
    assert page.place("a0") == pytest.approx((x + 40, y - 20), abs=0.5)
