import re
import shutil

import pytest
from playwright.sync_api import expect

from browsing import CHROMIUM, Server, click_a_shot, my_turn, saved_match, settled, start
from card_tennis_app.matches.rival import Rivalry, remark
from card_tennis_app.matches.store import Store
from card_tennis_env import Rules
from helpers import SAMPLES
from people import LEFTY, played
from visits import cards_shown

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="The browser tests need Chromium on the PATH, or in $CHROMIUM.")


@pytest.mark.parametrize("mode", ["classic", pytest.param("random", marks=pytest.mark.slow)])
def test_a_whole_match_with_a_reload_and_a_change_of_language(open_page, mode):
    saved_match("final #1", Rules(match="game", mode=mode), seed=2, until=lambda match: match.score.points == (1, 1))
    page = open_page()
    page.get_by_role("link", name="Resume").click()
    for _ in range(2):
        my_turn(page)
        click_a_shot(page)
    my_turn(page)
    table = page.inner_text("#scoreboard"), page.inner_text("#court")
    page.reload()
    my_turn(page)
    assert (page.inner_text("#scoreboard"), page.inner_text("#court")) == table

    page.click("#language")
    expect(page.locator("#scoreboard")).to_contain_text("Игрок")
    while my_turn(page):
        click_a_shot(page)
    expect(page.locator("#message")).to_contain_text("выигрывает матч")
    expect(page.locator(".verdict")).to_contain_text(",")
    if mode == "classic":
        page.locator(".retry").first.click()
        click_a_shot(page)
        expect(page.locator("#instruction")).to_contain_text("шанс взять очко")
        expect(page.locator("#remark")).to_have_text(re.compile(r"Розыгрыш \d+\. Вы сыграли: .+"))
        assert page.inner_text("#chance b") not in ("0%", "100%")


@pytest.mark.parametrize(("width", "height"), [(360, 640), (640, 360)])
def test_on_a_phone_in_a_fifth_set_the_prompt_hand_and_hint_are_in_view(open_page, width, height):
    def facing_a_break_point(match):
        view = match.view(0)
        ready = view.mover == 0 and len(view.shots) == 1 and not view.forced_miss
        return ready and len(view.score.earlier_sets) == 4 and view.score.break_point

    saved_match("long", Rules(match="best_of_5"), until=facing_a_break_point)
    page = open_page("#long", locale="ru-RU", viewport={"width": width, "height": height})
    my_turn(page)
    page.keyboard.press("h")
    for part in ("#scoreboard", "#last", "#message", "#near", "#advice tr:nth-child(3)"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_by_keyboard_alone(open_page):
    page = open_page()
    page.get_by_label("one game").press("Space")
    page.get_by_role("button", name="Play", exact=True).press("Enter")
    while my_turn(page):
        page.keyboard.press("1")
        if page.locator(".aim").count():
            page.keyboard.press("ArrowRight")
    expect(page.get_by_role("log")).to_contain_text("wins the match")


def test_two_agents_can_be_watched(open_page):
    page = open_page(locale="ru-RU")
    page.locator("#field-player").get_by_label("лёгкий").check()
    start(page, "один гейм")
    expect(page.locator("#message")).to_contain_text("выигрывает матч")
    assert page.locator("#scoreboard th").all_inner_texts() == ["Агент «Чемпион»", "Агент «Лёгкий»"]


def test_options_that_clash_are_explained_and_come_back(open_page):
    page = open_page()
    page.get_by_text("More", exact=True).click()
    hand_size = page.locator("#field-hand_size")
    hand_size.get_by_label("5").check()
    for field, clash, mend, why in (("mode", "random", "classic", "no hands"), ("ranks", "4", "9", "at most 4")):
        page.locator(f"#field-{field}").get_by_label(clash).check()
        expect(hand_size).to_contain_text(why)
        expect(hand_size.get_by_label("5")).not_to_be_checked()
        page.locator(f"#field-{field}").get_by_label(mend).check()
        expect(hand_size.get_by_label("5")).to_be_checked()


def test_the_deeper_games_are_in_view_and_the_form_says_what_it_leaves_out_and_who_plays(open_page):
    page = open_page(viewport={"width": 360, "height": 640})
    for field, choice, line in (("refill", "yes", "which card to shed"), ("ties", "is good", "rallies are longer")):
        expect(page.locator(f"#field-{field}")).to_contain_text(line)
        page.locator(f"#field-{field}").get_by_label(choice).check()
    expect(page.locator("#stand-in")).to_contain_text("no champion")
    note, form = page.locator("#stand-in").bounding_box(), page.locator("#choices").bounding_box()
    assert note["y"] + note["height"] <= form["y"]
    page.locator("#field-mode").get_by_label("random").check()
    expect(page.locator("#field-mode")).to_contain_text("leaves out: Draw after every shot")


def test_two_friends_in_two_browsers_never_get_each_others_cards(open_page, server):
    inviter, replies = open_page(), ([], [])

    def listen(page, seat):
        page.on("requestfinished", lambda request: "/api/" in request.url and replies[seat].append(request))

    listen(inviter, 0)
    start(inviter, "a friend", "one game")
    guest = open_page(at=inviter.get_by_label("Your friend's link").input_value())
    listen(guest, 1)
    pages, shots, bodies = (inviter, guest), 0, ([], [])
    while not all(page.locator("#review table").count() for page in pages):
        for seat, page in enumerate(pages):
            while replies[seat]:
                bodies[seat].append(replies[seat].pop().response().json())
            if page.locator("#near button").count():
                assert page.locator("#far .card:not(.back)").count() == page.locator("#hint").count() == 0
                click_a_shot(page)
                if (shots := shots + 1) == 3:
                    server.restart()
    for seat in (0, 1):
        assert (bool(cards_shown(bodies[seat], seat)), cards_shown(bodies[seat], 1 - seat)) == (True, [])
        expect(pages[seat].locator("#review h2")).to_have_text(f"Review: Player {seat + 1}")
        expect(pages[seat].locator("#notice")).to_be_hidden()


def test_on_a_network_the_invitation_has_a_code_for_the_address_that_is_picked(open_page):
    with Server(lan=["192.168.1.20", "10.0.0.5"]) as server:
        page = open_page(at=server.address)
        start(page, "a friend")
        page.wait_for_function("() => document.querySelector('#invite img')?.naturalWidth")
        first = page.get_attribute("#invite img", "src")
        page.select_option("#invite select", "10.0.0.5")
        expect(page.get_by_label("Your friend's link")).to_have_value(re.compile("^http://10.0.0.5:"))
        assert page.get_attribute("#invite img", "src") != first


def test_on_one_screen_the_cards_wait_for_the_next_player(open_page):
    page = open_page()
    start(page, "a friend, on this screen")
    for _ in range(2):
        expect(page.locator("#uncover")).to_be_visible()
        assert page.locator(".end .card:not(.back)").count() == 0
        page.click("#uncover")
        my_turn(page)
        assert page.locator("#far .card:not(.back)").count() == 0
        click_a_shot(page)


def test_no_key_that_is_held_or_pressed_twice_passes_the_cover(open_page):
    page = open_page()
    start(page, "a friend, on this screen")
    page.click("#uncover")
    my_turn(page)
    settled(page)
    page.keyboard.press("Enter")
    settled(page)
    for _ in range(3):
        page.keyboard.down("Enter")  # on an aim, and then held
    expect(page.locator("#uncover")).to_be_visible()
    page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    for key in ("Enter", "Enter", "Space", "1", "ArrowLeft", "Tab"):
        page.keyboard.press(key)
    expect(page.locator("#uncover")).to_be_focused()
    assert page.locator(".end .card:not(.back)").count() == 0

    settled(page)
    page.keyboard.down("Enter")
    my_turn(page)
    for _ in range(3):
        page.keyboard.down("Enter")
    assert (page.locator("#rally .card").count(), page.locator(".aim").count()) == (1, 0)


@pytest.mark.slow
def test_friends_hear_of_hints_a_rematch_and_a_removal(open_page, server, home):
    inviter = open_page()
    start(inviter, "a friend", "one game")
    pages = [inviter, guest := open_page(at=inviter.get_by_label("Your friend's link").input_value())]
    expect(guest.locator("#message")).to_contain_text("to serve")
    mover, other = pages if "Player 1" in guest.inner_text("#message") else pages[::-1]
    mover.locator("#near button").first.click()
    for words in ("offers hints", "takes back"):
        other.click("#consent")
        expect(mover.locator("#notice")).to_contain_text(words)
        expect(mover.locator("#near [aria-pressed=true]")).to_have_count(1)
    mover.locator(".aim").first.click()

    for page in pages:
        page.route("**/review?*", lambda _: None)
    while not all(page.locator("#rematch").count() for page in pages):
        for page in pages:
            if page.locator("#near button").count():
                click_a_shot(page)
    inviter.click("#rematch")
    guest.get_by_role("button", name="Join the rematch").click()
    expect(guest.locator("#call")).to_have_text("Love-all")

    next((home / "matches").glob("*~2.json")).unlink()
    for page in pages:
        expect(page.locator("#message")).to_have_text("This match has been removed.")
        assert page.locator("#near button").count() == 0


def test_a_stale_tab_and_a_failed_request_leave_a_live_court(open_page):
    saved_match("one", Rules(), until=lambda match: match.mover == 0)
    first, stale = open_page("#one"), open_page("#one")
    my_turn(stale)
    click_a_shot(first)
    my_turn(first)
    stale.click("#hint")
    expect(stale.locator("#notice")).to_contain_text("moved on")
    expect(stale.locator("#court")).to_have_text(first.locator("#court").text_content())
    stale.click("#close-notice")

    stale.route("**/moves*", lambda route: route.fulfill(status=507, json={"error": "No room."}), times=1)
    click_a_shot(stale)
    expect(stale.locator("#notice")).to_contain_text("No room.")
    click_a_shot(stale)
    expect(stale.locator("#notice")).to_be_hidden()


def test_a_match_whose_bot_has_moved_goes_on_with_another(open_page, tmp_path):
    bot = shutil.copy(SAMPLES / "bot-v1.onnx", tmp_path / "mine.onnx")
    saved_match("one", Rules(), opponent=str(bot), until=lambda match: match.mover == 1)
    with Server(named=[str(bot)]) as server:
        page = open_page(at=server.address)
        expect(page.locator("#field-opponent")).to_contain_text("mine.onnx")
        bot.unlink()
        page.get_by_role("link", name="Resume").click()
        expect(page.locator("#actions button")).to_have_text(["easy", "medium", "champion", "grandmaster", "rival"])
        page.locator("#actions").get_by_text("easy", exact=True).click()
        assert my_turn(page)
        expect(page.locator("#setting")).to_have_text("clay · easy")


def test_back_returns_to_the_same_page_of_the_list_where_a_damaged_record_can_be_removed(open_page, home):
    (home / "matches").mkdir(parents=True)
    (home / "matches/bad.json").write_text('{"started": "2020-01-01T00:00:00+00:00"}')
    for number in range(22):
        saved_match(f"match {number}", Rules(mode="random"), opponent="random")
    page = open_page()
    page.get_by_text("Older", exact=True).click()
    expect(page.locator("#pages")).to_contain_text("21 to 23 of 23")
    page.get_by_role("link", name="Resume").first.click()
    my_turn(page)
    with page.expect_response("**/api/matches?*skip=20"):
        page.go_back()
    page.locator("li", has_text="bad.json").get_by_label("Remove").click()
    page.get_by_text("Remove for good").click()
    expect(page.locator("#pages")).to_contain_text("21 to 22 of 22")
    assert not (home / "matches/bad.json").exists()


def test_the_list_shows_the_rules_and_tells_a_newer_record_from_a_damaged_one(open_page, home):
    saved_match("deep", Rules(ties="good", refill=True))
    saved_match("luck", Rules(mode="random"))
    (home / "matches/new.json").write_text('{"version": 99}')
    (home / "matches/bad.json").write_text("{")
    page = open_page()
    for words in ("equal ranks are good · drawing cards", "Random mode"):
        expect(page.locator("#saved li", has_text=words)).to_have_count(1)
    expect(page.locator("#saved .lost")).to_have_text("bad.json cannot be opened, and is left as it is.")
    expect(page.locator("#saved li", has_text="new.json")).to_contain_text("newer release")


def test_the_habits_date_a_match_as_the_list_does_and_name_what_they_leave_out(open_page, home):
    match = played(Rules(match="game"), ["medium"], LEFTY)
    match.file.save(match.record._replace(started="2026-01-01T23:30:00+00:00"))
    (home / "matches/bad.json").write_text("{")
    page = open_page(timezone_id="Asia/Tokyo")
    expect(page.locator("#saved")).to_contain_text("Jan 2, 2026")
    page.get_by_role("link", name="Your habits").click()
    expect(page.locator("#tables")).to_contain_text("Jan 2, 2026")
    expect(page.locator("#tables")).to_contain_text("bad.json")


def test_a_double_click_on_remove_removes_nothing_and_one_on_remove_for_good_shows_no_error(open_page, home):
    (home / "matches").mkdir(parents=True)
    record = shutil.copy(SAMPLES / "record-v1.json", home / "matches/old.json")
    page = open_page(pauses=True)
    page.get_by_label("Remove").dblclick()
    expect(page.get_by_text("Remove for good")).to_be_visible()
    assert record.exists()
    page.get_by_text("Remove for good").dblclick()
    expect(page.locator("#saved")).to_be_hidden()
    expect(page.locator("#notice")).to_be_hidden()
    assert not record.exists()


def test_the_language_switch_outlasts_a_reload_under_the_flag(open_page):
    with Server(language="ru") as server:
        page = open_page(at=server.address)
        page.get_by_text("English", exact=True).click()
        page.reload()
        expect(page.locator("#start")).to_have_text("Play")
        expect(page.locator("#home")).to_be_visible()


def test_on_a_phone_the_rival_speaks_between_games_remembers_and_forgets(open_page):
    match = played(Rules(), ["rival"], LEFTY, until=lambda match: remark(match, str.format) and match.match.mover == 0)
    page = open_page(f"#{match.path.stem}", locale="ru-RU", viewport={"width": 360, "height": 640})
    expect(page.locator("#remark")).to_contain_text("Вы бьёте влево каждый раз")
    for part in ("#scoreboard", "#remark", "#message", "#near"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)

    page.click("h1 a")
    page.locator("#field-opponent").get_by_label("хитрец").check()
    page.click("#start")
    expect(page.locator("#remark")).to_contain_text("помнит вас")
    page.click("h1 a")
    page.get_by_role("button", name="Пусть забудет").click()
    expect(page.locator("#memory")).to_contain_text("забыл")
    assert Rivalry(Store()).memory() is None
    page.locator("#field-refill").get_by_label("да", exact=True).check()
    expect(page.locator("#stand-in")).to_contain_text("Вместо него: чемпион")


@pytest.mark.slow
def test_on_a_phone_the_habits_show_and_fill_in(open_page):
    played(Rules(refill=True), ["easy"], LEFTY, until=lambda match: len(match.steps) > 60)
    played(Rules(match="game"), ["medium"], LEFTY)
    page = open_page(locale="ru-RU", viewport={"width": 360, "height": 640})
    page.get_by_role("link", name="Ваши привычки").click()
    expect(page.locator("#tables")).to_contain_text("Вы бьёте влево")
    expect(page.locator("#working")).to_be_hidden()
    assert re.fullmatch(
        r"\d+,\d", page.locator("#tables section", has_text="Сколько вы отдаёте").locator("td").last.inner_text()
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.slow
def test_the_grandmaster_brings_its_rules_and_plays(open_page):
    page = open_page()
    page.locator("#field-mode").get_by_label("random (pure luck)").click()
    page.locator("#field-opponent").get_by_label("grandmaster").click()
    expect(page.locator("#field-refill").get_by_label("yes")).to_be_checked()
    page.click("#start")
    for _ in range(2):
        my_turn(page)
        click_a_shot(page)
    my_turn(page)
    page.click("#language")
    expect(page.locator("#scoreboard")).to_contain_text("гроссмейстер")
