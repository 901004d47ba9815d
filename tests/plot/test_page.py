"""The HTML map in a real Chromium, driven by real mouse, touch and key events."""

import shutil

import numpy as np
import pytest

import wordkiln as wk

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

TITLE = "</title><b>{{content}}"
SCREENS = {
    "desk": {"viewport": {"width": 800, "height": 480}},
    "phone": {"viewport": {"width": 360, "height": 640}, "is_mobile": True, "has_touch": True},
}
# Records what is really written on the canvas in its latest frame, in the page's coordinates.
SPY = """
const { fillText, scale } = CanvasRenderingContext2D.prototype;
CanvasRenderingContext2D.prototype.scale = function (...factors) {
  window.written = [];
  scale.apply(this, factors);
};
CanvasRenderingContext2D.prototype.fillText = function (text, x, y) {
  const { left, top } = this.canvas.getBoundingClientRect();
  written.push([text, left + x, top + y - 6, left + x + this.measureText(text).width, top + y + 6]);
  fillText.call(this, text, x, y);
};
"""


class Map:
    def __init__(self, page):
        self.page, self.mouse, self.keyboard = page, page.mouse, page.keyboard

    def value(self, expression):
        """Once the next frame is drawn."""
        return self.page.evaluate(f"new Promise(requestAnimationFrame).then(() => {expression})")

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def box(self, selector):
        return self.value(f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")

    def place(self, word):
        corner = self.box("canvas")
        place = self.value(f"onScreen()[words.indexOf({word!r})]")
        return np.add(place, (corner["left"], corner["top"]))

    def chosen_by(self, press, *place):
        """The word that this press chooses. The map is then as it was at the start."""
        press(*place)
        forget = "() => { const word = byId('chosen').textContent; reset(); draw(); return word; }"
        return self.page.evaluate(forget)

    def search(self, text):
        self.page.fill("#search", text)
        self.keyboard.press("Enter")


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    faults = []

    def show(screen, kv, *words, title=TITLE):
        wk.plot.html(kv, path := tmp_path / "map.html", *words, method="pca", title=title)
        page = browser.new_page(**SCREENS[screen])
        page.add_init_script(f"{{{SPY}}}")
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request",
            lambda asked: asked.url.partition("#")[0] == path.as_uri() or faults.append(asked.url),
        )
        page.goto(path.as_uri())
        return Map(page)

    yield show
    for context in browser.contexts:
        context.close()
    assert not faults


@pytest.fixture
def desk(show, kv, awkward):
    return show("desk", kv, {"<i>odd": awkward, "plain": kv.index_to_key[:90:2]})


@pytest.fixture(scope="module")
def crowd():
    """So many words that most labels have other words' dots under them."""
    matrix = np.random.default_rng(0).normal(size=(1_500, 6))
    return wk.KeyedVectors([f"{'word'[: n % 4 + 1]}{n}" for n in range(len(matrix))], matrix)


@pytest.mark.parametrize("screen", SCREENS)
def test_a_click_on_any_label_chooses_its_word(show, crowd, screen):
    shown = show(screen, crowd)
    press = shown.page.touchscreen.tap if screen == "phone" else shown.mouse.click
    written = shown.value("written")
    assert len(written) > 40
    for number, (word, left, top, right, bottom) in enumerate(written):
        place = left + (right - left) * (number % 5) / 4, top + (bottom - top) * (number % 3) / 2
        assert shown.chosen_by(press, *place) == word


def test_a_double_click_chooses_one_word_and_leaves_its_label_in_place(show, crowd):
    shown = show("desk", crowd)

    def click_twice(*place):
        shown.mouse.click(*place)
        assert label in shown.value("written")
        shown.mouse.click(*place)

    for label in shown.value("written")[::8]:
        assert shown.chosen_by(click_twice, label[3] - 2, label[2] + 6) == label[0]


def test_a_labelled_dot_lies_under_no_label_and_chooses_its_word(show, crowd):
    shown = show("desk", crowd)
    words, *sides = zip(*shown.value("written"), strict=True)
    corner, boxes = shown.box("canvas"), np.transpose(sides)
    dots = np.array(shown.value("labels.map(({ word }) => onScreen()[word])"))
    dots += corner["left"], corner["top"]
    assert not ((dots[:, None] > boxes[:, :2]) & (dots[:, None] < boxes[:, 2:])).all(axis=2).any()
    for word, place in list(zip(words, dots, strict=True))[::6]:
        assert shown.chosen_by(shown.mouse.click, *place) == word


def test_a_tap_beside_a_label_chooses_it_and_no_bare_dot(show, crowd):
    shown = show("phone", crowd)
    written, tried = shown.value("written"), 0
    boxes = np.add([box for _, *box in written], (-12, 0, 0, 0))  # with their dots
    for word, left, _, right, bottom in written:
        place = np.array([(left + right) / 2, bottom + 8])
        gaps = np.linalg.norm(place - place.clip(boxes[:, :2], boxes[:, 2:]), axis=1)
        if (gaps < 12).sum() == 1 and place[1] < shown.box("canvas")["bottom"]:
            assert shown.chosen_by(shown.page.touchscreen.tap, *place) == word
            tried += 1
    assert tried > 5


def test_enter_goes_to_no_other_word_than_the_one_typed(show):
    shown = show("desk", wk.KeyedVectors(["million", "lions", "cat"], np.eye(3)))
    shown.search("lion")
    assert shown.texts("#chosen") == [""]
    assert "“lion” is not on this map" in shown.page.inner_text("#status")
    assert shown.texts("#matches li") == ["lions", "million"]


@pytest.mark.parametrize("screen", SCREENS)
def test_a_search_shows_and_labels_every_neighbour(show, crowd, screen):
    shown = show(screen, crowd)
    for word in crowd.index_to_key[:8]:
        shown.search(word)
        wanted = {word, *(near for near, _ in crowd.most_similar(word))}
        assert wanted <= {text for text, *_ in shown.value("written")}
        assert not shown.page.is_visible("#absent")


def test_on_a_phone_a_score_stands_beside_its_own_word(show, kv):
    shown = show("phone", kv)
    shown.search("a0")
    word, score, next_word = (
        shown.box(f"#neighbours li:nth-child({item}) span:nth-child({part})")
        for item, part in ((1, 1), (1, 2), (2, 1))
    )
    assert 0 < 3 * (score["left"] - word["right"]) < next_word["left"] - score["right"]


def test_a_reload_keeps_the_chosen_word(desk):
    for word in ("b4", "a&amp;b", "né", "</script>"):
        desk.search(word)
        desk.page.reload()
        assert desk.texts("#chosen") == [word]
    desk.page.click("#reset")
    desk.page.reload()
    assert desk.texts("#chosen") == [""]


@pytest.mark.parametrize("screen", SCREENS)
def test_labels_are_whole_and_clear_of_the_buttons_and_each_other(show, crowd, screen):
    shown = show(screen, crowd)
    frame, buttons = (
        [shown.box(selector)[side] for side in ("left", "top", "right", "bottom")]
        for selector in ("canvas", "nav")
    )
    for _ in range(4):
        shown.page.evaluate("byId('zoom-in').click()")
        boxes = np.array([buttons, *(box for _, *box in shown.value("written"))])
        assert len(boxes) > 20
        assert (boxes[:, :2] >= frame[:2]).all()
        assert (boxes[:, 2:] <= frame[2:]).all()
        starts_before_end = (boxes[:, None, :2] < boxes[:, 2:]).all(axis=2)
        assert (starts_before_end & starts_before_end.T).sum() == len(boxes)  # each with itself


def test_a_chosen_word_lists_its_neighbours_among_all_words(desk, kv):
    desk.search("b4")
    expected = [f"{word}{cosine:.3f}" for word, cosine in kv.most_similar("b4")]
    assert desk.texts("#neighbours li") == expected
    assert 0 < len(desk.texts("#neighbours button")) < 10  # The others cannot be clicked.
    assert "not among the 56 on this map" in desk.page.inner_text("aside")
    mapped = desk.texts("#neighbours button span")[0]
    desk.page.locator("#neighbours button").first.press("Enter")
    assert desk.texts("#chosen") == [mapped]
    desk.keyboard.press("Tab")
    assert desk.texts("#neighbours :focus")
    desk.keyboard.press("Shift+Tab")
    desk.page.click("#reset")
    desk.mouse.click(*desk.place("7"))
    assert desk.texts("#chosen") == ["7"]


def test_a_chosen_word_is_labelled_however_close_its_neighbours_are(show, crowd):
    shown = show("phone", crowd)
    for word in crowd.index_to_key[:3]:
        shown.search(word)
        shown.page.evaluate("zoom(0.01)")
        assert shown.value("written[0][0]") == word


def test_search_finds_awkward_words_and_they_stay_text(desk, awkward):
    for word in map(str, awkward):
        desk.search(word.upper())
        assert desk.texts("#chosen") == [word]
        assert desk.value("written[0][0]") == word
    assert desk.page.title() == TITLE
    assert desk.texts("#legend li") == ["● <i>odd", "● plain"]
    assert desk.texts("img, b, i") == []


def test_search_leaves_nothing_behind_and_works_again(desk):
    desk.search("a0")
    arrival = desk.place("a0"), desk.place("b0")
    for _ in range(8):
        desk.page.evaluate("byId('zoom-in').click()")
    desk.search("a0")
    np.testing.assert_allclose((desk.place("a0"), desk.place("b0")), arrival)
    for text, place in (("zebra", "#status"), ("a1", "#matches")):
        for move_on in (lambda: desk.mouse.click(500, 300), lambda: desk.page.click("#reset")):
            desk.page.fill("#search", text)
            assert desk.texts(place) != [""]
            move_on()
            assert desk.texts(place) == [""]


def test_zoom_holds_the_point_under_the_mouse_and_a_drag_moves_the_map(desk):
    place, other = desk.place("a0"), desk.place("b0")
    desk.mouse.move(*place)
    desk.mouse.wheel(0, -400)
    desk.page.wait_for_function("() => view.zoom > 1")
    np.testing.assert_allclose(desk.place("a0"), place, atol=3)
    np.testing.assert_allclose(desk.place("b0") - place, np.e * (other - place), atol=3)
    desk.page.click("#reset")
    desk.mouse.move(500, 300)
    desk.mouse.down()
    desk.mouse.move(540, 280, steps=10)
    desk.mouse.up()
    np.testing.assert_allclose(desk.place("a0") - place, (40, -20), atol=0.5)
    assert desk.texts("#chosen") == [""]


def test_the_keys_move_and_zoom_the_map_without_a_click(desk):
    place, other = desk.place("a0"), desk.place("b0")
    for key in ("ArrowLeft", "ArrowLeft", "ArrowRight", "ArrowDown"):
        desk.keyboard.press(key)
    np.testing.assert_allclose(desk.place("a0") - place, (60, -60))
    for key in "++-":
        desk.keyboard.press(key)
    np.testing.assert_allclose(desk.place("b0") - desk.place("a0"), 1.6 * (other - place))
    desk.keyboard.press("0")
    np.testing.assert_allclose(desk.place("a0"), place)
    desk.keyboard.type("c2\n")
    assert desk.texts("#chosen") == ["c2"]
    place = desk.place("c2")
    desk.keyboard.press("ArrowLeft")
    np.testing.assert_allclose(desk.place("c2") - place, (60, 0), atol=1e-6)
    for key, chosen in (("Escape", ""), ("Enter", desk.value("words[nearestDot(middle())]"))):
        desk.keyboard.press(key)
        assert desk.texts("#chosen") == [chosen]


def test_a_pinch_keeps_the_map_under_the_fingers(show, kv):
    shown = show("phone", kv)
    start = np.array([shown.place("a0"), shown.place("b0")])
    end = start.mean(axis=0) + 0.6 * (start - start.mean(axis=0)) + (10, 5)
    touch = shown.page.context.new_cdp_session(shown.page)

    def send(kind, places):
        fingers = [{"id": n, "x": x, "y": y} for n, (x, y) in enumerate(places)]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})

    send("Start", start)
    for places in np.linspace(start, end, 4)[1:]:
        send("Move", places)
    send("End", [])
    np.testing.assert_allclose([shown.place("a0"), shown.place("b0")], end, atol=2)
    assert shown.texts("#chosen") == [""]


def test_a_phone_shows_the_chosen_word_in_the_panel_and_on_the_map(show, kv):
    shown = show("phone", kv, title="A long title " * 20)
    shown.page.set_viewport_size({"width": 320, "height": 480})
    shown.page.fill("#search", "a")
    for selector in ("#matches button", "#neighbours button"):
        shown.page.evaluate("byId('panel').scrollTop = 1000")
        assert shown.value("byId('panel').scrollTop") > 0
        shown.page.locator(selector).last.tap()
        panel, heading = shown.box("aside"), shown.box("#chosen")
        assert shown.value("byId('panel').scrollTop") == 0
        assert panel["top"] <= heading["top"] < heading["bottom"] <= panel["bottom"]
        word, _, top, _, _ = shown.value("written[0]")
        assert [word] == shown.texts("#chosen")
        assert top > panel["bottom"]
