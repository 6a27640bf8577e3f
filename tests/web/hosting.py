"""The server's application without a socket, and names that would do harm if they were markup."""

import time
from contextlib import contextmanager
from functools import partial

import kiddfly
from kidd_envs import load_deck
from kiddfly.play.host import Host
from kiddfly.play.moves import ply_from
from kiddfly.play.server import application
from kiddfly.play.session import Session
from kiddfly.policies import load_policy

CAPTAIN, TOKEN = "loyal_captain_v0", "secret"
MARKUP = '</script><img src=x onerror=alert(1)>&lt;"]]>$$'


def deck_with_markup():
    return {**load_deck().to_data(), "name": MARKUP}


def with_token(send, path, **settings):
    return send(f"{path}{'&' if '?' in path else '?'}token={TOKEN}", **settings)


class Page:
    def __init__(self, host):
        self.host, self.client = host, application(host, TOKEN).test_client()
        self.client.open = partial(with_token, self.client.open)

    def view(self):
        return self.client.get("/api/view").json

    def settled(self):
        deadline = time.monotonic() + 300
        while (view := self.view())["busy"]:
            assert time.monotonic() < deadline
            time.sleep(0.005)
        return view

    def post(self, path, **fields):
        return self.client.post(f"/api/{path}", json=fields)

    def act(self, path, **fields):
        return self.post(path, position=self.view()["position"], **fields)

    def move(self, text):
        (actions,) = [each["actions"] for each in self.settled()["moves"] if each["text"] == text]
        assert self.act("move", actions=actions).status_code == 200

    def steps(self):
        return self.client.get("/api/record").json["steps"]


@contextmanager
def hosted(against="random", name=None, file=None, **options):
    game, name = kiddfly.load_game(CAPTAIN, **options), name or against
    policies = {name: load_policy(against, game)}
    session = Session(kiddfly.GameRecord(game, ()), ["person", name], policies, 0)
    host = Host(session, 0, {})
    with host.playing(file):
        yield Page(host)


def plies_from(state, *texts):
    plies = []
    for text in texts:
        plies.append(ply_from(state, state.string_to_action(text)))
        state = plies[-1].after
    return plies
