import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parkfed.clients.watching import mqtt
from parkfed.clients.watching.mqtt import MqttPublisher, Topics
from parkfed.clients.watching.observation import Observation
from parkfed.config.watch import WatchConfig
from parkfed.errors import ParkfedError
from parkfed.protocol.addresses import free_port
from tests.certificates import self_signed
from tests.mosquitto import QUOTED_PASSWORD, Broker, wait_until

TWO_SLOTS = Observation(0, "ok", 1, {"A": "taken", "B": "free"})
SHOWN = {"Picture": "ok", "Vehicles": "1", "Free spaces": "1", "Slot A": "taken", "Slot B": "free"}
AVAILABILITY = "parkfed/north/availability"


@pytest.fixture
def broker(tmp_path):
    return Broker(tmp_path)


@pytest.fixture
def listener(broker):
    with broker.running(), broker.listening() as client:
        yield client


@pytest.fixture
def warnings(monkeypatch):
    texts = []
    monkeypatch.setattr(mqtt.log, "warning", lambda text, *values: texts.append(text % values))
    return texts


def entities(messages):
    return [json.loads(text) for topic, text in messages.items() if topic.endswith("/config")]


def shown(listener):
    """What Home Assistant would show: it follows each discovery message to its state."""
    held = listener.held
    return {entity["name"]: held.get(entity["state_topic"]) for entity in entities(held)}


def test_a_late_listener_finds_a_device_and_its_states(broker, listener):
    with MqttPublisher(broker.url, "north") as publisher:
        publisher.publish(TWO_SLOTS)
        wait_until(lambda: listener.held.get(AVAILABILITY) == "online")
        with broker.listening() as late:
            wait_until(lambda: shown(late) == SHOWN)
    assert json.loads(late.held["homeassistant/binary_sensor/parkfed-north/slots-A/config"]) == {
        "name": "Slot A",
        "unique_id": "parkfed-north__slots-A",
        "device": {"identifiers": ["parkfed-north"], "name": "north", "model": "parkfed"},
        "device_class": "occupancy",
        "state_topic": "parkfed/north/slots/A",
        "availability_topic": AVAILABILITY,
        "payload_on": "taken",
        "payload_off": "free",
    }
    wait_until(lambda: listener.held[AVAILABILITY] == "offline")


def test_only_changes_are_sent_and_unknown_is_never_free(broker, listener):
    with MqttPublisher(broker.url, "north") as publisher:
        assert publisher._answered.wait(60)  # or connecting may send the first states again
        publisher.publish(TWO_SLOTS)
        wait_until(lambda: shown(listener) == SHOWN)
        for _ in range(20):
            publisher.publish(TWO_SLOTS)
        publisher.publish(Observation(1, "black", None, {"A": "unknown", "B": "unknown"}))
        wait_until(lambda: shown(listener) == dict.fromkeys(SHOWN, "None") | {"Picture": "black"})
    assert listener.heard.count("parkfed/north/slots/B") == 2


def test_home_assistants_birth_brings_everything_again(broker, listener):
    with MqttPublisher(broker.url, "north") as publisher:
        publisher.publish(TWO_SLOTS)
        wait_until(lambda: AVAILABILITY in listener.held)
        listener.held = {}
        listener.publish("homeassistant/status", "online")
        wait_until(lambda: shown(listener) == SHOWN)


def test_removed_slots_are_withdrawn_but_not_for_want_of_a_student(broker, listener):
    def run(observation, condition):
        with MqttPublisher(broker.url, "north") as publisher:
            publisher.publish(observation)
            wait_until(condition)

    run(TWO_SLOTS, lambda: shown(listener) == SHOWN)
    unknown = dict.fromkeys(SHOWN, "None") | {"Picture": "ok"}
    run(Observation(0, "ok", None, {}), lambda: shown(listener) == unknown)
    run(
        Observation(0, "ok", 0, {"A": "free"}), lambda: not re.search("slots.B", str(listener.held))
    )
    wait_until(lambda: shown(listener)["Slot A"] == "free")


def test_a_broker_that_was_away_gets_only_the_latest(broker, warnings):
    with MqttPublisher(broker.url, "north") as publisher:
        for outage in (1, 2):
            wait_until(lambda outage=outage: len(warnings) == outage)
            for count in range(2, 500):
                publisher.publish(Observation(0, "ok", count, {}))
            publisher.publish(TWO_SLOTS)
            with broker.running(), broker.listening() as listener:
                wait_until(lambda: shown(listener) == SHOWN)
            assert listener.heard.count("parkfed/north/count") == 1


def test_a_wrong_password_is_reported_and_not_shown(broker, listener, warnings):
    with MqttPublisher(broker.url.replace(QUOTED_PASSWORD, "hunter2"), "north") as publisher:
        publisher.publish(TWO_SLOTS)
    (warning,) = warnings
    assert "Check the user and the password" in warning
    assert "hunter2" not in warning


def test_mqtts_checks_the_brokers_certificate(broker, tmp_path, monkeypatch, warnings):
    port, pem = free_port(), self_signed(tmp_path / "broker.pem")
    url = broker.url.replace("mqtt:", "mqtts:").replace(f":{broker.port}", f":{port}")
    settings = (f"listener {port} 127.0.0.1", f"certfile {pem}", f"keyfile {pem}")
    with broker.running(*settings), broker.listening() as listener:
        with MqttPublisher(url, "north"):
            wait_until(lambda: "certificate verify failed" in str(warnings))
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        with MqttPublisher(url, "north") as publisher:
            publisher.publish(TWO_SLOTS)
        wait_until(lambda: shown(listener) == SHOWN)


@pytest.mark.parametrize(
    "url", ["u:hunter2@host", "ssl://u:hunter2@host:8883", "mqtt://u:hunter2/x@host", "mqtt://", ""]
)
def test_a_bad_address_is_refused_and_not_shown(url):
    with pytest.raises(ParkfedError, match="must look like") as caught:
        MqttPublisher(url, "north")
    assert "hunter2" not in str(caught.value)


def test_odd_names_stay_text(broker, listener):
    names = ["a/b", "a+b", "a#b", "a b", "a_b", "a_2fb", "é", "{{ 1 }}"]
    with MqttPublisher(broker.url, "Cour #1/é+") as publisher:
        publisher.publish(Observation(0, "ok", 0, dict.fromkeys(names, "free")))
        wait_until(lambda: all(shown(listener).get(f"Slot {name}") == "free" for name in names))
    assert {entity["device"]["name"] for entity in entities(listener.held)} == {"Cour #1/é+"}


@given(st.sets(st.tuples(*[st.text("a-_/+# é2f", max_size=4)] * 2), max_size=30))
def test_no_two_names_share_a_topic_or_an_id(pairs):
    messages = {}
    for camera, slot in pairs:
        messages |= Topics(camera).messages(Observation(0, "ok", 0, {slot: "free"}))
    assert all(re.fullmatch(r"[\w/-]+", topic, re.ASCII) for topic in messages)
    slots = [entity for entity in entities(messages) if "payload_on" in entity]
    assert len({each["unique_id"] for each in slots}) == len(pairs)
    assert len({each["state_topic"] for each in slots}) == len(pairs)


def test_devices_are_announced_under_home_assistants_own_prefix(broker, listener):
    prefix = WatchConfig(discovery_prefix="site/discovery/").discovery_prefix
    with MqttPublisher(broker.url, "north", prefix) as publisher:
        publisher.publish(TWO_SLOTS)
        wait_until(lambda: shown(listener) == SHOWN)
        announced = [topic for topic in listener.held if topic.endswith("/config")]
        assert all(re.match("site/discovery/(binary_)?sensor/", topic) for topic in announced)

        listener.publish(announced[0], "", retain=True)
        wait_until(lambda: shown(listener) != SHOWN)
        listener.publish("site/discovery/status", "online")
        wait_until(lambda: shown(listener) == SHOWN)


@pytest.mark.parametrize("prefix", ["", "/", "home/#", "a/+/b"])
def test_a_prefix_that_is_no_topic_is_refused(prefix):
    with pytest.raises(ValueError, match="as it is set in Home Assistant"):
        WatchConfig(discovery_prefix=prefix)
