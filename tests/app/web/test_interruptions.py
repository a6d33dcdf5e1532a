"""What the page keeps through a lost request, a reload, a change of language, and Back."""

import pytest
from playwright.sync_api import expect

from browsing import CHROMIUM, PHONE, click_a_shot, my_turn, saved_match, start, stop_the_clock
from card_tennis_app.matches.record import HUMAN
from card_tennis_app.matches.session import Session
from card_tennis_app.matches.store import Store
from card_tennis_app.translation import percent
from card_tennis_env import Rules

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="The browser tests need Chromium on the PATH, or in $CHROMIUM.")


def to_serve(match):
    return match.mover == 0 and not match.view(0).shots


def session(name):
    return Session.open(Store().find(name))


@pytest.mark.parametrize("arrives", [False, True], ids=["the request is lost", "the reply is lost"])
def test_a_move_that_hangs_is_sent_again_and_played_once(open_page, arrives):
    saved_match("one", Rules(), until=to_serve)
    page, before, hung = open_page("#one", pauses=True), len(session("one").steps), []
    my_turn(page)
    stop_the_clock(page)
    page.route("**/moves?*", lambda route: hung.append(route.fetch() if arrives else route), times=1)
    click_a_shot(page)
    while not hung:
        page.wait_for_timeout(20)
    page.clock.run_for(10_000)
    expect(page.locator("#notice")).to_contain_text("does not answer")
    page.clock.run_for(1500)
    expect(page.locator("#rally .near")).to_have_count(1)
    expect(page.locator("#message")).to_contain_text("Computer must play")
    expect(page.locator("#notice")).to_be_hidden()
    assert len(session("one").steps) == before + 1


@pytest.mark.parametrize(("opponent", "screens"), [("random", 1), (HUMAN, 2)])
def test_a_shot_made_while_the_server_is_down_is_played_when_it_is_back(open_page, server, opponent, screens):
    saved_match("one", Rules(), until=to_serve, opponent=opponent, screens=screens)
    page, before = open_page("#one"), len(session("one").steps)
    my_turn(page)
    with server.down():
        if screens == 2:
            expect(page.locator("#notice")).to_contain_text("does not answer")
        click_a_shot(page)
        expect(page.locator("#instruction")).to_contain_text("as soon as the server answers")
    expect(page.locator("#notice")).to_be_hidden()
    assert session("one").steps[before].hitter == 0


@pytest.mark.parametrize("opponent", ["random", HUMAN])
def test_a_shot_that_waits_for_the_server_outlasts_a_change_of_language(open_page, server, opponent):
    saved_match("one", Rules(), until=to_serve, opponent=opponent)
    page, before = open_page("#one"), len(session("one").steps)
    if opponent == HUMAN:
        page.click("#uncover")
    my_turn(page)
    with server.down():
        click_a_shot(page)
        expect(page.locator("#instruction")).to_contain_text("as soon as the server answers")
        page.click("#language")
        expect(page.locator("#notice")).to_contain_text("не отвечает")
    page.wait_for_selector("#match:not([hidden]) :is(#near button, #uncover)")
    assert session("one").steps[before].hitter == 0


def test_a_tab_from_before_a_plain_restart_says_what_to_do(open_page, server):
    saved_match("one", Rules(), until=to_serve)
    page = open_page("#one", viewport=PHONE)
    my_turn(page)
    server.restart(lan=())
    click_a_shot(page)
    expect(page.locator("#message")).to_contain_text("Open the one that the server printed")
    assert page.locator("#near button, #actions button").count() == 0
    assert my_turn(open_page("#one"))


def test_the_chance_bar_catches_up_with_the_match(open_page, server):
    saved_match("one", Rules(match="game"), opponent="random", until=lambda match: match.mover == 0)
    page, elsewhere = open_page("#one"), session("one")
    expect(page.locator("#chance b")).to_contain_text("%")
    before = page.inner_text("#chance b")
    while not (elsewhere.match.mover == 0 and any(elsewhere.match.score.points) and elsewhere.view(0).shots):
        if elsewhere.match.mover == 0:
            elsewhere.play(0, elsewhere.match.legal_actions[0])
        else:
            elsewhere.let_agent_play()
    now = percent(page.request.get(f"{server.address}api/matches/one/chance").json()["chance"])
    assert now != before
    click_a_shot(page)
    expect(page.locator("#chance b")).to_have_text(now)


def test_an_open_hint_is_translated(open_page):
    saved_match("one", Rules(), until=to_serve)
    page = open_page("#one")
    page.click("#hint")
    expect(page.locator("#advice")).to_contain_text("aimed left")
    page.click("#language")
    expect(page.locator("#advice")).to_contain_text("влево")


def test_a_pause_outlasts_a_change_of_language_and_a_reload(open_page):
    page = open_page(pauses=True)
    page.locator("#field-player").get_by_label("easy").check()
    start(page)
    page.click("#pause")
    page.click("#language")
    expect(page.locator("#step")).to_have_text("Следующий удар")
    expect(page.locator("#pause")).to_have_text("Дальше")
    page.reload()
    expect(page.locator("#pause")).to_have_text("Дальше")


def test_the_form_keeps_its_choices_through_a_reload_but_not_under_other_flags(open_page, server):
    page = open_page()
    page.locator("#field-ties").get_by_label("is good").check()
    page.locator("#field-opponent").get_by_label("rival").check()
    expect(page.locator("#field-opponent")).to_contain_text("about a set")
    start(page, "hard ▼")
    my_turn(page)
    page.reload()
    page.click("h1 a")
    for field, choice in (("opponent", "rival"), ("surface", "hard"), ("ties", "is good")):
        expect(page.locator(f"#field-{field}").get_by_label(choice)).to_be_checked()

    server.named = ["easy"]
    server.restart()
    page.reload()
    expect(page.locator("#field-opponent").get_by_label("easy")).to_be_checked()


def test_a_retry_outlasts_a_change_of_language_and_going_back_keeps_the_place(open_page):
    saved_match("one", Rules(match="tiebreak"), until=lambda match: match.mover is None)
    page = open_page("#one", viewport=PHONE)
    for leave in (lambda: page.locator("#actions button").last.click(), page.go_back):
        retry = page.locator(".retry").last
        retry.scroll_into_view_if_needed()
        place = page.evaluate("scrollY")
        assert place > PHONE["height"]
        retry.click()
        expect(page.locator("#scoreboard")).to_be_in_viewport()
        leave()
        expect(retry).to_be_focused()
        assert page.evaluate("scrollY") == place

    retry.click()
    cards = page.locator("#near button").count()
    page.click("#language")
    expect(page.locator("#actions")).to_have_text("К итогу матча")
    assert page.locator("#near button").count() == cards > 0
    click_a_shot(page)
    expect(page.locator("#instruction")).to_contain_text("шанс взять очко")
    page.click("#language")
    expect(page.locator("#instruction")).to_contain_text("wins the point")


def test_going_back_from_a_match_keeps_the_place_in_the_list(open_page):
    for number in range(15):
        saved_match(f"match {number}", Rules(mode="random"), opponent="random")
    page = open_page(viewport=PHONE)
    link = page.get_by_role("link", name="Resume").last
    link.scroll_into_view_if_needed()
    place = page.evaluate("scrollY")
    link.click()
    my_turn(page)
    page.go_back()
    expect(link).to_be_in_viewport()
    assert page.evaluate("scrollY") == place > PHONE["height"]


def test_a_notice_of_hints_goes_when_they_are_switched_off(open_page):
    saved_match("one", Rules(), until=to_serve, opponent=HUMAN, screens=2)
    inviter = open_page("#one")
    guest = open_page(at=inviter.get_by_label("Your friend's link").input_value())
    expect(guest.locator("#instruction")).to_contain_text("Waiting for their shot")
    inviter.click("#consent")
    guest.get_by_text("Agree to hints for both").click()
    expect(inviter.locator("#notice")).to_contain_text("Hints are on for both")
    inviter.get_by_text("Hints off").click()
    expect(inviter.locator("#notice")).to_be_hidden()
    expect(guest.locator("#notice")).to_contain_text("has turned hints off")


@pytest.mark.slow
def test_a_rematch_is_offered_in_view_and_a_reload_keeps_the_first_review(open_page, server):
    saved_match("one", Rules(match="game"), until=lambda match: match.mover is None, opponent=HUMAN, screens=2)
    inviter = open_page("#one")
    link = inviter.request.get(f"{server.address}api/matches/one/invitation").json()["link"]
    guest = open_page(at=link, viewport=PHONE)
    guest.locator(".verdict").scroll_into_view_if_needed()
    inviter.click("#rematch")
    expect(guest.locator("#notice")).to_contain_text("Player 1 offers a rematch")
    expect(guest.locator("#notice a")).to_be_in_viewport()
    guest.reload()
    expect(guest.locator("#review h2")).to_have_text("Review: Player 2")
    guest.get_by_role("button", name="Join the rematch").click()
    expect(guest.locator("#call")).to_have_text("Love-all")
