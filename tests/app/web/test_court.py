"""What the court shows, in a real browser."""

import pytest
from playwright.sync_api import expect

from browsing import (
    CHROMIUM,
    DESKTOP,
    PHONE,
    PHONE_ON_ITS_SIDE,
    click_a_shot,
    my_turn,
    saved_match,
    start,
    stop_the_clock,
)
from card_tennis_env import Rules

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="The browser tests need Chromium on the PATH, or in $CHROMIUM.")

# After every change to the court, ask the browser what lies on top at nine spots of each rank.
WATCH_THE_RANKS = """() => {
  const [court, solid] = [document.querySelector("#court"), new CSSStyleSheet()];
  solid.replaceSync("* { pointer-events: auto !important; }");
  Object.assign(window, { covered: new Set(), looked: 0 });
  window.look = () => {
    document.adoptedStyleSheets = [solid];
    for (const rank of court.querySelectorAll(".corner b")) {
      const box = rank.getBoundingClientRect();
      for (const x of [0.15, 0.5, 0.85]) for (const y of [0.2, 0.5, 0.8]) {
        const top = document.elementFromPoint(box.left + x * box.width, box.top + y * box.height);
        if (top?.closest(".card") !== rank.closest(".card")) covered.add(`${rank.textContent} under ${top?.outerHTML}`);
      }
      looked += 1;
    }
    document.adoptedStyleSheets = [];
  };
  new MutationObserver(look).observe(court, { childList: true, subtree: true });
}"""
PICK_EACH_CARD = """() => {
  const cards = () => document.querySelectorAll("#near button");
  for (const place of cards().keys()) {
    cards()[place].click();
    look();
    cards()[place].click();
  }
}"""
EVERY_TABLE = [{"mode": "random"}, {"hand_size": 2}] + [
    {"hand_size": size, "open_hands": True, "refill": size % 2 == 0, "surface": "grass"} for size in range(1, 7)
]


def without_the_coach(page):
    for route in ("chance", "review"):
        page.route(f"**/{route}?*", lambda _: None)


@pytest.mark.parametrize(
    ("options", "viewport"),
    [({"hand_size": 2, "open_hands": True}, PHONE)]
    + [
        pytest.param(options, viewport, marks=pytest.mark.slow)
        for options in EVERY_TABLE
        for viewport in (PHONE, PHONE_ON_ITS_SIDE, DESKTOP)
    ],
    ids=str,
)
def test_nothing_ever_covers_a_rank(open_page, options, viewport):
    saved_match("one", Rules(match="game", **options), opponent="heuristic")
    page = open_page(viewport=viewport)
    without_the_coach(page)
    page.evaluate(WATCH_THE_RANKS)
    page.get_by_role("link", name="Resume").click()
    while my_turn(page):
        if "then aim it" in page.inner_text("#instruction"):
            page.evaluate(PICK_EACH_CARD)
        page.locator("#near button:not(.bad)").last.press("Enter")
        if page.locator(".aim").count():
            page.locator(".aim").last.click(position={"x": 40, "y": 6})
    assert page.evaluate("[looked > 20, [...covered]]") == [True, []]


def facing(wanted):
    return lambda match: match.mover == 0 and wanted(match.view(0))


def test_a_grey_ace_comes_with_its_reason(open_page):
    def an_ace_against_a_two(view):
        held = [card.rank for card in view.hands[0][view.playable[0]]]
        return view.ball and view.ball.rank == 2 and 14 in held and not view.forced_miss

    saved_match("one", Rules(), until=facing(an_ace_against_a_two))
    page = open_page("#one")
    expect(page.locator("#instruction")).to_contain_text("The 2 counts as higher than the ace.")
    expect(page.locator("#near .bad").last).to_contain_text("ace")


def test_a_forced_miss_is_played_from_the_bright_hand_or_by_itself(open_page):
    saved_match("one", Rules(match="game"), until=facing(lambda view: view.forced_miss))
    page = open_page("#one")
    without_the_coach(page)
    my_turn(page)
    expect(page.locator("#keys")).to_contain_text("1 picks the first card")
    assert (page.locator("#near .bad").count(), page.locator("#near .idle button").count()) == (0, 0)
    expect(page.locator("#near .idle .card").first).not_to_have_css("filter", "none")
    page.get_by_label("Play forced misses for me").click()
    shots = 0
    while page.wait_for_selector("#hint, #review:not([hidden])").get_attribute("id") == "hint":
        expect(page.get_by_label("Play forced misses for me")).to_be_checked()  # and so it can be switched off
        click_a_shot(page)
        shots += 1
    assert shots


def test_which_card_to_shed_is_never_chosen_for_the_player(open_page):
    def a_choice_of_misses(view):
        return view.forced_miss and len({card.rank for card in view.hands[0][view.playable[0]]}) > 1

    saved_match("one", Rules(refill=True), until=facing(a_choice_of_misses))
    page = open_page()
    without_the_coach(page)
    page.evaluate("localStorage['plays forced misses'] = 'yes'")
    page.get_by_role("link", name="Resume").click()
    expect(page.locator("#instruction")).to_contain_text("Pick one to shed")
    page.wait_for_timeout(200)
    expect(page.locator("#instruction")).to_contain_text("Pick one to shed")


def test_a_watched_match_can_be_paused_and_stepped(open_page):
    page, moves = open_page(pauses=True), []
    page.on("request", lambda request: "/moves" in request.url and moves.append(request))
    page.clock.install()
    page.locator("#field-player").get_by_label("easy").check()
    start(page)
    page.get_by_role("button", name="Pause").press("Enter")
    page.clock.run_for(10_000)
    played = len(moves)
    page.clock.run_for(10_000)
    with page.expect_request("**/moves?*"):
        page.keyboard.press("ArrowRight")
    page.clock.run_for(10_000)
    assert len(moves) == played + 1
    expect(page.locator("#keys")).to_contain_text("Space pauses")
    with page.expect_request("**/moves?*"):
        page.get_by_role("button", name="Go on").press("Enter")


@pytest.mark.parametrize(
    "viewport", [PHONE, *(pytest.param(one, marks=pytest.mark.slow) for one in (DESKTOP, PHONE_ON_ITS_SIDE))], ids=str
)
def test_a_watchers_buttons_stay_where_they_are(open_page, viewport):
    page = open_page(locale="ru-RU", viewport=viewport)
    without_the_coach(page)
    page.evaluate("""() => {
      window.places = new Set();
      const box = (id) => document.getElementById(id).getBoundingClientRect();
      const look = () => box("step").width && places.add(JSON.stringify([box("pause"), box("step")]));
      new MutationObserver(look).observe(document.querySelector("#match"), { childList: true, subtree: true });
    }""")
    page.locator("#field-player").get_by_label("лёгкий").check()
    start(page, "один гейм")
    expect(page.locator("#message")).to_contain_text("выигрывает матч")
    assert page.evaluate("places.size") == 1


def test_on_a_phone_the_chance_stands_apart_from_its_label(open_page):
    page = open_page(locale="ru-RU", viewport=PHONE, pauses=True)
    page.route("**/chance?*", lambda route: route.fulfill(json={"chance": 0.83, "seat": 0}))
    page.locator("#field-player").get_by_label("лёгкий").check()
    start(page, "лёгкий")
    page.click("#pause")
    expect(page.locator("#chance b")).to_contain_text("83%")
    label, figure = (page.locator(f"#chance {part}").bounding_box() for part in ("label", "b"))
    assert figure["y"] > label["y"] + 8 or figure["x"] > label["x"] + label["width"] + 8


@pytest.mark.parametrize("viewport", [PHONE, PHONE_ON_ITS_SIDE], ids=str)
def test_on_a_phone_a_notice_covers_neither_the_score_nor_the_play(open_page, viewport):
    saved_match("one", Rules(), until=lambda match: match.mover == 0)
    page = open_page("#one", locale="ru-RU", viewport=viewport)
    page.route("**/hint?*", lambda route: route.abort())
    page.click("#hint")
    expect(page.locator("#notice")).to_be_in_viewport(ratio=1)
    notice = page.locator("#notice").bounding_box()
    for part in ("#scoreboard", "#court", "#message", "#hint"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= notice["y"] or box["x"] + box["width"] <= notice["x"], part


@pytest.mark.parametrize("options", [{"open_hands": True}, {"mode": "random"}], ids=str)
def test_on_one_screen_a_doubled_enter_does_one_thing(open_page, options):
    saved_match("one", Rules(**options), opponent="human")
    page = open_page("#one", pauses=True)
    my_turn(page)
    stop_the_clock(page)
    if options.get("open_hands"):
        page.keyboard.press("Enter")
        page.keyboard.press("Enter")
        assert (page.locator("#near [aria-pressed=true]").count(), page.locator(".aim").count()) == (1, 2)
        page.clock.run_for(1000)
    page.keyboard.press("Enter")
    expect(page.locator("#rally .far")).to_have_count(1)  # so the screen has turned to the other player
    for key in ("Enter", "Space", "1"):
        page.keyboard.press(key)
    expect(page.locator("#instruction")).to_contain_text("Pick")
    assert (page.locator("#rally .card").count(), page.locator(".aim").count()) == (1, 0)


def test_a_doubled_enter_on_show_my_cards_sheds_nothing(open_page):
    saved_match("one", Rules(refill=True), opponent="human", until=facing(lambda view: view.forced_miss))
    page = open_page("#one", pauses=True)
    expect(page.locator("#uncover")).to_be_visible()
    stop_the_clock(page)
    page.press("#uncover", "Enter")
    my_turn(page)
    page.keyboard.press("Enter")
    assert "No card will do" in page.inner_text("#instruction")
    page.clock.run_for(1000)
    with page.expect_request("**/moves?*"):
        page.keyboard.press("Enter")


@pytest.mark.slow
def test_a_hint_that_is_dropped_says_so_and_can_be_asked_again(open_page):
    saved_match("one", Rules(), until=lambda match: match.mover == 0)
    page = open_page("#one")
    page.route("**/hint?*", lambda route: route.abort(), times=1)
    page.click("#hint")
    expect(page.locator("#notice")).to_contain_text("The hint did not arrive")
    page.click("#hint")
    expect(page.locator("#advice")).to_contain_text("the best shots")
    expect(page.locator("#notice")).to_be_hidden()
