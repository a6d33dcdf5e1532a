import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from card_tennis_app.web.access import KEY_FILE
from visits import HERE, cards_shown, connect, move, review_of, start, visiting

LAN = ["192.168.1.20", "10.0.0.5"]  # only ever written in headers: these tests open no socket


def owner_on(address, server=None):
    server = server or connect(lan=LAN)
    return visiting(server, f"http://{address}:8642{server.app.state.server.links.owners()}")


def invite(owner, **options):
    """The match's path, the guest's link, and a guest who has it."""
    path = f"api/matches/{start(owner, 'friend', **options)['id']}"
    link = owner.get(f"{path}/invitation").json()["link"]
    return path, link, visiting(owner, link)


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/setup", "/api/matches", "/k/guess/", "/seat/x/guess/", "/k/"])
@pytest.mark.parametrize("lan", [[], LAN], ids=str)
def test_nothing_is_served_without_a_secret(path, lan):
    owner = connect(lan=lan)
    assert owner.get("api/setup").status_code == 200
    assert {owner.get(f"http://{host}:8642{path}").status_code for host in ("127.0.0.1", "localhost", *lan)} == {403}


def test_another_account_can_neither_fetch_a_friends_link_nor_remove_a_record(client, home):
    path, *_ = invite(client)
    stranger = visiting(client, HERE)
    refused = [stranger.get(f"{path}/invitation"), stranger.delete(path), stranger.delete("api/rival")]
    assert {reply.status_code for reply in refused} == {403}
    assert "printed in its terminal" in refused[0].json()["error"]
    assert len(list((home / "matches").glob("*.json"))) == 1


def test_no_cookie_carries_the_secret_to_other_ports(client):
    assert [client.get(path).headers.get("set-cookie") for path in ("", "api/setup")] == [None, None]


@pytest.mark.parametrize("origin", ["http://localhost:9000", "http://127.0.0.1:9000", "http://localhost"])
def test_a_forwarded_port_plays_and_invites_by_that_port(client, origin):
    owner = visiting(client, origin + client.base_url.path)
    owner.headers["Origin"] = origin
    path, link, guest = invite(owner)
    assert (link.startswith(f"{origin}/seat/"), guest.get(path).json()["seat"]) == (True, 1)
    assert owner.get(path, headers={"Origin": "http://localhost:9001"}).status_code == 403


def test_the_secret_does_not_lift_the_host_and_origin_checks():
    assert owner_on("cards.example").get("api/setup").status_code == 403
    assert owner_on(LAN[0]).get("api/setup", headers={"Origin": "http://cards.example"}).status_code == 403
    assert owner_on(LAN[0], connect()).get("").status_code == 403


def test_a_guests_link_opens_that_seat_and_nothing_else():
    owner = owner_on(LAN[1])
    (path, link, guest), (other, *_) = invite(owner), invite(owner)
    assert (link.startswith(f"http://{LAN[1]}:8642/"), guest.get(f"{path}?seat=0").json()["seat"]) == (True, 1)
    assert guest.get("api/setup").json().keys() == {"language", "ru", "guestOf"}
    wish = {"options": {}, "opponent": "easy"}
    refused = [
        *map(guest.get, ("api/matches", other, f"{other}/hint", f"{path}/invitation")),
        *(guest.post(route, json=wish) for route in ("api/matches", "api/preview", f"{path}/substitute")),
        guest.delete(path),
        guest.get(link.replace(path.split("/")[-1], other.split("/")[-1])),
    ]
    assert {reply.status_code for reply in refused} == {403}


def test_links_outlive_a_restart_and_no_record_holds_one(home):
    owner = owner_on(LAN[0])
    path, link, _ = invite(owner)
    restarted = connect(lan=LAN)
    assert [visiting(restarted, str(url)).get(path).json()["seat"] for url in (owner.base_url, link)] == [0, 1]
    assert link.split("/")[-2] not in next((home / "matches").iterdir()).read_text()
    assert (home / KEY_FILE).stat().st_mode & 0o077 == 0
    (home / KEY_FILE).unlink()
    assert visiting(connect(lan=LAN), link).get(path).status_code == 403


def test_a_link_that_lost_its_last_slash_still_opens():
    owner = owner_on(LAN[0])
    assert owner.get(str(owner.base_url).rstrip("/")).url == owner.base_url


@pytest.mark.slow
def test_visitors_cannot_start_matches_without_end():
    owner, wish = owner_on(LAN[0]), {"options": {}, "opponent": "friend-here"}
    assert [owner.post("api/matches", json=wish).status_code for _ in range(121)] == [200] * 120 + [429]


def test_each_friend_sees_and_plays_only_their_own_cards_and_gets_a_review(client):
    path, link, guest = invite(client, match="point", refill=True)
    assert link.startswith(HERE)
    while (states := [one.get(path).json() for one in (client, guest)])[0]["winner"] is None:
        mover = states[0]["frame"]["mover"]
        assert [cards_shown(states[seat], 1 - seat) for seat in (0, 1)] == [[], []]
        assert "not your turn" in move((client, guest)[1 - mover], states[mover])["error"]
        assert cards_shown(move((client, guest)[mover], states[mover]), 1 - mover) == []
    reviews = [review_of(one, states[0]) for one in (client, guest)]
    assert [review["chances"][-1] for review in reviews] == [seat == states[0]["winner"] for seat in (0, 1)]
    assert [cards_shown(reviews[seat], 1 - seat) for seat in (0, 1)] == [[], []]


def test_hints_are_off_unless_both_agree(client):
    path, _, guest = invite(client)
    mover = (client, guest)[client.get(path).json()["frame"]["mover"]]
    answers = []
    for one, agreed in ((client, True), (client, True), (guest, True), (client, False)):
        one.post(f"{path}/consent", json={"agreed": agreed})
        answers.append(mover.get(f"{path}/hint").status_code)
    assert answers == [400, 400, 200, 400]


def test_news_comes_with_the_others_shot(client):
    path, _, guest = invite(client)
    seats = client, guest
    mover = guest.get(path).json()["frame"]["mover"]
    stamp = {"stamp": client.get(path).json()["stamp"]}
    with ThreadPoolExecutor() as pool:
        news = pool.submit(seats[1 - mover].get, f"{path}/news", params=stamp)
        move(seats[mover], seats[mover].get(path).json())
    assert (news.result().json()["turn"], cards_shown(news.result().json(), mover)) == (1, [])


def test_on_one_screen_the_hands_are_covered_after_every_shot_even_for_one_who_plays_again(client):
    state, movers = start(client, "friend-here", match="tiebreak"), ""
    path = f"api/matches/{state['id']}"
    while state["winner"] is None:
        mover = state["frame"]["mover"]
        movers += str(mover)
        for covered in (client.get(path).json(), client.get(f"{path}?seat={1 - mover}").json()):
            assert (covered["covered"], cards_shown(covered, 0), cards_shown(covered, 1)) == (True, [], [])
        state = move(client, client.get(f"{path}?seat={mover}").json())
        assert cards_shown(state, 1 - mover) == []
        assert state["covered"] == (state["winner"] is None)
    assert "00" in movers or "11" in movers
    assert review_of(client, state, f"?seat={state['winner']}")["chances"][-1] == 1


def finish(path, *seats):
    while (state := seats[0].get(path).json())["winner"] is None:
        mover = seats[state["frame"]["mover"]]
        move(mover, mover.get(path).json())


def test_a_rematch_is_on_the_same_link_whoever_starts_it():
    owner = owner_on(LAN[0])
    (path, link, guest), (other, _, stranger) = invite(owner, match="point", surface="hard"), invite(owner)
    assert guest.post(f"{path}/rematch").status_code == 400
    for seats in (guest, owner), (owner, guest):
        finish(path, owner, guest)
        (name,) = {one.post(f"{path}/rematch").json()["id"] for one in seats}
        assert guest.get(path).json()["rematch"] == name
        path = f"api/matches/{name}"
        state = guest.get(path).json()
        assert (state["seat"], state["turn"], state["rules"]["surface"], cards_shown(state, 0)) == (1, 0, "hard", [])
    assert owner.get(f"{path}/invitation").json()["link"] == link
    assert visiting(connect(lan=LAN), link).get("api/setup").json()["guestOf"] == name
    assert [stranger.get(path).status_code, guest.post(f"{other}/rematch").status_code] == [403, 403]


def test_the_list_tells_friends_matches_apart(client, command):
    start(client, "friend-here")
    path, _, guest = invite(client, match="point")
    finish(path, client, guest)
    guest.post(f"{path}/rematch")
    kinds = {"a friend, on this screen", "a friend, by link", "a friend, by link, rematch 1"}
    assert {match["friend"] for match in client.get("api/matches").json()["matches"]} == kinds
    assert set(re.findall(r"(a friend.*?)  ", command("replay").out)) == kinds


def test_the_invitation_is_for_the_network_that_the_inviter_picks():
    owner = owner_on("127.0.0.1")
    path, link, _ = invite(owner)
    links = [owner.get(f"{path}/invitation?address={one}").json()["link"] for one in (LAN[1], "cards.example")]
    assert links == [link.replace(LAN[0], LAN[1]), link]


@pytest.mark.parametrize("lan", [[], LAN], ids=str)
def test_after_a_plain_start_no_earlier_link_of_the_owners_opens_anything_but_a_friends_does(lan):
    before = connect(lan=lan)
    path, link, _ = invite(before)
    restarted = connect()
    old_tab = visiting(restarted, str(before.base_url)).get(path)
    assert (old_tab.status_code, "Open the one that the server printed" in old_tab.json()["error"]) == (403, True)
    friend = visiting(restarted, link.replace(LAN[0], "127.0.0.1"))
    assert [one.get(path).json()["seat"] for one in (restarted, friend)] == [0, 1]


def test_lan_takes_its_own_lasting_link_and_only_the_latest_plain_one(home):
    lasting, older, latest = (str(connect(lan=lan).base_url) for lan in (LAN, [], []))

    def answers():
        server = connect(lan=LAN)
        return [visiting(server, link).get("api/setup").status_code for link in (lasting, older, latest)]

    assert answers() == answers() == [200, 403, 200]
    (home / KEY_FILE).unlink()
    assert answers() == [403] * 3


def test_the_owners_link_outlives_a_restart_with_lan():
    before = owner_on("127.0.0.1", connect())
    path, *_ = invite(before)
    restarted = connect(lan=LAN)
    assert visiting(restarted, str(before.base_url)).get(path).status_code == 200


def test_a_bad_link_gets_a_page_that_a_phone_can_read():
    reply = connect(lan=LAN).get(f"http://{LAN[0]}:8642/seat/x/y/", headers={"Accept": "text/html"})
    assert (reply.status_code, reply.headers["content-type"]) == (403, "text/html; charset=utf-8")
    assert ("width=device-width" in reply.text, "Scan the code again" in reply.text) == (True, True)
