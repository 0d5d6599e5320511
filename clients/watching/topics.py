"""A camera's MQTT topics, and Home Assistant's discovery messages for them."""

import json
import re
from typing import Any

from clients.watching.sighting import Sighting

BIRTH_TOPIC = "homeassistant/status"
ONLINE, OFFLINE = "online", "offline"
UNKNOWN = "None"  # the one payload that Home Assistant reads as unknown
WITHDRAWN = ""

_NUMBER = {"state_class": "measurement"}
_OCCUPANCY = {"device_class": "occupancy", "payload_on": "taken", "payload_off": "free"}


def escaped(name: str) -> str:
    """Letters, digits and hyphens stay. Any other byte is `_` and its hex, so no two names meet."""
    text = name.encode(errors="surrogatepass")
    return re.sub(rb"[^A-Za-z0-9-]", lambda byte: b"_%02x" % ord(byte[0]), text).decode()


class Topics:
    def __init__(self, camera: str) -> None:
        self.device_id = f"parkfed-{escaped(camera)}"
        self._device = {"identifiers": [self.device_id], "name": camera, "model": "parkfed"}
        self._base = f"parkfed/{escaped(camera)}"
        self.availability = f"{self._base}/availability"
        # The topics that come and go with the slots.
        self.filters = [
            f"homeassistant/+/{self.device_id}/+/config",
            f"{self._base}/free",
            f"{self._base}/slots/+",
        ]

    def messages(self, sighting: Sighting) -> dict[str, str]:
        """All that the broker should retain, by topic, in the order to send it."""
        diagnostic = {"entity_category": "diagnostic"}
        messages = self._entity("sensor", "picture", "Picture", sighting.picture_state, diagnostic)
        messages |= self._entity("sensor", "count", "Vehicles", sighting.count, _NUMBER)
        if sighting.slots:
            messages |= self._entity("sensor", "free", "Free spaces", sighting.free, _NUMBER)
        for name, state in sighting.slots.items():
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
            f"homeassistant/{platform}/{self.device_id}/{object_id}/config": json.dumps(discovery),
            state_topic: UNKNOWN if value is None else str(value),
        }
