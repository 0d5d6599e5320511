import numpy as np
import pytest
from flwr.app import Context, Message, RecordDict

from parkfed.clients.board import client_app
from parkfed.clients.board.board import BUNDLE_VARIABLE, Board
from parkfed.orchestrator.deployment.enrolled_fleet import EnrolledFleet
from parkfed.protocol import signed_messages, wire
from parkfed.protocol.flower_internals import allow_messages, give_id
from parkfed.protocol.messages import MODEL, Train
from parkfed.protocol.signed_messages import check_seal, seal
from parkfed.protocol.version import RefusedError


@pytest.fixture
def fleet(make_fleet):
    allow_messages()
    return make_fleet()


def content(round=1, weight=0.0):
    model = wire.encode({"w": np.array([weight], np.float32)})
    return Train(run="a", camera="north", round=round, last_round=0).pack({MODEL: model})


def request(key, camera="north"):
    message = Message(content(), 7, "train.default")
    seal(message, key, camera)
    return message


def reply_to(message, key, camera):
    reply = Message(content(), reply_to=message)
    seal(reply, key, camera, message)
    return reply


@pytest.mark.parametrize(
    "tamper",
    [
        lambda message: message.content.update(content(round=2)),
        lambda message: message.content.update(content(weight=1)),
        lambda message: message.content.pop("seal"),
        lambda message: setattr(message.metadata, "message_type", "query.student"),
        lambda message: message.metadata.__dict__.update(_run_id=99),
    ],
    ids=["round", "weights", "no seal", "kind", "run"],
)
def test_any_change_breaks_the_seal(fleet, tamper):
    message, server = request(fleet.credentials.key()), fleet.credentials.certificate()
    check_seal(message, server, "north")
    tamper(message)
    with pytest.raises(RefusedError, match="The server did not sign"):
        check_seal(message, server, "north")


def test_another_protocol_is_named(fleet, monkeypatch):
    monkeypatch.setattr(signed_messages, "PROTOCOL", 99)
    with pytest.raises(RefusedError, match="The server speaks protocol '99', and north speaks"):
        check_seal(request(fleet.credentials.key()), fleet.credentials.certificate(), "north")


def test_a_camera_obeys_neither_another_camera_nor_an_order_to_another(fleet, monkeypatch):
    monkeypatch.setenv(BUNDLE_VARIABLE, str(fleet.bundle("north").folder))
    client_app._board.cache_clear()
    orders = [request(fleet.bundle("south").key()), request(fleet.credentials.key(), "south")]
    replies = [
        client_app.client_app(order, Context(1, 7, {}, RecordDict(), {})) for order in orders
    ]
    assert [reply.error.reason for reply in replies] == [
        "The server did not sign this message."
    ] * 2
    assert "did not sign" in Board(fleet.bundle("north").folder).faults.last().text


@pytest.mark.parametrize(
    ("signer", "is_replay", "is_accepted"),
    [("north", False, True), ("south", False, False), ("north", True, False)],
)
def test_the_server_takes_only_a_camera_s_own_fresh_reply(fleet, signer, is_replay, is_accepted):
    class Mailbox:
        def push_messages(self, messages):
            (self.asked,) = messages
            give_id(self.asked, "1")

        def pull_messages(self, ids):
            answered = request(fleet.credentials.key()) if is_replay else self.asked
            give_id(answered, "1")
            return [reply_to(answered, fleet.bundle(signer).key(), "north")]

    order = Message(content(), 7, "train.default")
    (reply,) = EnrolledFleet(Mailbox(), fleet, "a").exchange({"north": order})
    assert reply.has_content() == is_accepted
