"""Publishes observations over MQTT, with Home Assistant's discovery messages."""

import json
import logging
import re
import sys
import threading
from contextlib import suppress
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from parkfed.clients.watching.observation import Observation
from parkfed.config.watch import DISCOVERY_PREFIX
from parkfed.errors import ParkfedError

ONLINE, OFFLINE = "online", "offline"
UNKNOWN = "None"  # the one payload that Home Assistant reads as unknown
WITHDRAWN = ""

_NUMBER = {"state_class": "measurement"}
_OCCUPANCY = {"device_class": "occupancy", "payload_on": "taken", "payload_off": "free"}
log = logging.getLogger(__name__)

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_SECONDS = 20
_MAX_SECONDS_BETWEEN_TRIES = 30
_SECONDS_FOR_LAST_WORDS = 5


def escaped(name: str) -> str:
    """Letters, digits and hyphens stay. Any other byte is `_` and its hex, so no two names meet."""
    text = name.encode(errors="surrogatepass")
    return re.sub(rb"[^A-Za-z0-9-]", lambda byte: b"_%02x" % ord(byte[0]), text).decode()


class Topics:
    def __init__(self, camera: str, discovery_prefix: str = DISCOVERY_PREFIX) -> None:
        self._prefix = discovery_prefix
        # Home Assistant's birth message stays on its default topic when the prefix is changed.
        self.births = {f"{prefix}/status" for prefix in (discovery_prefix, DISCOVERY_PREFIX)}
        self.device_id = f"parkfed-{escaped(camera)}"
        self._device = {"identifiers": [self.device_id], "name": camera, "model": "parkfed"}
        self._base = f"parkfed/{escaped(camera)}"
        self.availability = f"{self._base}/availability"
        # The topics that come and go with the slots.
        self.filters = [
            f"{discovery_prefix}/+/{self.device_id}/+/config",
            f"{self._base}/free",
            f"{self._base}/slots/+",
        ]

    def messages(self, observation: Observation) -> dict[str, str]:
        """All that the broker should retain, by topic, in the order to send it."""
        diagnostic = {"entity_category": "diagnostic"}
        messages = self._entity(
            "sensor", "picture", "Picture", observation.picture_state, diagnostic
        )
        messages |= self._entity("sensor", "count", "Vehicles", observation.count, _NUMBER)
        if observation.slots:
            messages |= self._entity("sensor", "free", "Free spaces", observation.free, _NUMBER)
        for name, state in observation.slots.items():
            path, value = f"slots/{escaped(name)}", None if state == "unknown" else state
            messages |= self._entity("binary_sensor", path, f"Slot {name}", value, _OCCUPANCY)
        return messages | {self.availability: ONLINE}

    def is_state(self, topic: str) -> bool:
        return topic.startswith(f"{self._base}/")

    def _entity(
        self, platform: str, path: str, name: str, value: int | str | None, settings: dict[str, Any]
    ) -> dict[str, str]:
        object_id, state_topic = path.replace("/", "-"), f"{self._base}/{path}"
        discovery = settings | {
            "name": name,
            "unique_id": f"{self.device_id}__{object_id}",  # no escaped name holds two underscores
            "state_topic": state_topic,
            "availability_topic": self.availability,
            "device": self._device,
        }
        return {
            f"{self._prefix}/{platform}/{self.device_id}/{object_id}/config": json.dumps(discovery),
            state_topic: UNKNOWN if value is None else str(value),
        }


class MqttPublisher:
    """Only changes are sent, and nothing is queued for a broker that is away: it gets the latest
    observation when it is back."""

    def __init__(self, url: str, camera: str, discovery_prefix: str = DISCOVERY_PREFIX) -> None:
        self._topics = Topics(camera, discovery_prefix)
        # Under a fixed id, the will of a dead connection cannot fire after we are back.
        self._client = _client_for(url, self._topics.device_id)
        self._client.will_set(self._topics.availability, OFFLINE, retain=True)
        self._client.on_connect = self._on_connect
        self._client.on_message = self._on_message
        self._client.on_connect_fail = lambda *_: self._complain(f"{sys.exception()}")
        self._client.on_disconnect = self._on_disconnect
        self._lock = threading.Lock()
        self._answered = threading.Event()
        self._has_complained = False
        self._observation: Observation | None = None
        self._retained: dict[str, str | None] = {}  # on the broker; None where we cannot be sure

    def __enter__(self) -> Self:
        self._client.loop_start()
        return self

    def __exit__(self, *_: object) -> None:
        self._answered.wait(_SECONDS_FOR_LAST_WORDS)  # a short recording may be over by then
        with self._lock:
            self._observation = None
        # Hanging up before the broker has acknowledged this would lose what it has not read yet.
        goodbye = self._client.publish(self._topics.availability, OFFLINE, qos=1, retain=True)
        with suppress(RuntimeError):  # there is no connection
            goodbye.wait_for_publish(_SECONDS_FOR_LAST_WORDS)
        self._client.disconnect()
        self._client.loop_stop()

    def publish(self, observation: Observation) -> None:
        with self._lock:
            self._observation = observation
            self._send_changes()

    def _send_changes(self) -> None:
        if self._observation is None or not self._client.is_connected():
            return
        wanted = self._topics.messages(self._observation)
        others = [topic for topic in self._retained if topic not in wanted]
        if self._observation.slots or self._observation.count is not None:
            wanted = dict.fromkeys(others, WITHDRAWN) | wanted
        else:  # with no student yet, the slots are not removed but unknown
            wanted = dict.fromkeys(filter(self._topics.is_state, others), UNKNOWN) | wanted
        for topic, payload in wanted.items():
            if self._retained.get(topic) != payload:
                self._client.publish(topic, payload, retain=True)
        self._retained = {t: p for t, p in (self._retained | wanted).items() if p != WITHDRAWN}

    def _announce_again(self) -> None:
        with self._lock:
            self._retained = dict.fromkeys(self._retained)
            self._send_changes()

    def _on_connect(
        self, client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        if reason.is_failure:
            self._complain(f"{reason}. Check the user and the password")
            return
        log.info("Connected to the MQTT broker at %s:%d.", client.host, client.port)
        self._has_complained = False
        client.subscribe([(topic, 0) for topic in (*self._topics.births, *self._topics.filters)])
        self._announce_again()
        self._answered.set()

    def _on_disconnect(
        self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _properties: Any
    ) -> None:
        if reason.is_failure:
            self._complain("it was cut")

    def _on_message(self, _client: Client, _data: Any, message: MQTTMessage) -> None:
        if message.topic in self._topics.births:
            if message.payload == ONLINE.encode():
                self._announce_again()
        elif message.retain:  # from before this connection, so perhaps of a slot since removed
            with self._lock:
                if message.topic not in self._retained:
                    self._retained[message.topic] = None
                    self._send_changes()

    def _complain(self, reason: str) -> None:
        if not self._has_complained:
            address = f"{self._client.host}:{self._client.port}"
            log.warning("No connection to the MQTT broker at %s: %s. Retrying.", address, reason)
        self._has_complained = True
        self._answered.set()


def _client_for(url: str, client_id: str) -> Client:
    """It connects once its loop has started."""
    client = Client(CallbackAPIVersion.VERSION2, client_id)
    client.reconnect_delay_set(max_delay=_MAX_SECONDS_BETWEEN_TRIES)
    try:
        parts = urlsplit(url)
        if parts.scheme not in _PORTS or parts.path.strip("/") or parts.query or parts.fragment:
            raise ValueError
        host = (parts.hostname or "").encode("idna").decode()
        client.connect_async(host, parts.port or _PORTS[parts.scheme], _KEEPALIVE_SECONDS)
    except ValueError:
        # A malformed address is not shown, since its password could be anywhere in it.
        raise ParkfedError(
            "The MQTT address must look like mqtt://[USER:PASSWORD@]HOST[:PORT], or mqtts://...\n"
            "In a password, write / ? # as %2F %3F %23."
        ) from None
    if parts.username:
        client.username_pw_set(unquote(parts.username), parts.password and unquote(parts.password))
    if parts.scheme == "mqtts":
        client.tls_set()
    return client
