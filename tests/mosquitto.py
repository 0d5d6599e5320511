"""A real MQTT broker on loopback, and a client that listens to it."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from parkfed.protocol.addresses import free_port

PROGRAM = shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
USER, PASSWORD, QUOTED_PASSWORD = "park", "s3cr@t/x", "s3cr%40t%2Fx"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.01)


class Broker:
    """It asks for a password, and retains nothing from one start to the next."""

    def __init__(self, folder):
        if not PROGRAM:
            pytest.skip("Mosquitto is not installed. On Debian: apt-get install mosquitto")
        self.port, self._folder = free_port(), folder
        self.url = f"mqtt://{USER}:{QUOTED_PASSWORD}@127.0.0.1:{self.port}"
        command = ["mosquitto_passwd", "-b", "-c", folder / "passwords", USER, PASSWORD]
        subprocess.run(command, check=True, capture_output=True)

    @contextmanager
    def running(self, *settings):
        lines = [
            f"user {getpass.getuser()}",
            f"password_file {self._folder / 'passwords'}",
            *settings,
            f"listener {self.port} 127.0.0.1",
        ]
        (file := self._folder / "mosquitto.conf").write_text("\n".join(lines) + "\n")
        with subprocess.Popen([PROGRAM, "-c", file], stderr=subprocess.DEVNULL) as process:
            try:
                wait_until(self._is_listening)
                yield process
            finally:
                process.kill()

    @contextmanager
    def listening(self):
        """A client whose `held` is what the broker retains, and whose `heard` is every topic."""
        client = Client(CallbackAPIVersion.VERSION2)
        client.held, client.heard, subscribed = {}, [], []

        def hear(_client, _data, message):
            others = {topic: text for topic, text in client.held.items() if topic != message.topic}
            text = message.payload.decode()
            client.held = others | ({message.topic: text} if text else {})
            client.heard.append(message.topic)

        client.on_message = hear
        client.on_connect = lambda *_: client.subscribe("#")
        client.on_subscribe = lambda *_: subscribed.append(True)
        client.username_pw_set(USER, PASSWORD)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            wait_until(lambda: subscribed)
            yield client
        finally:
            client.disconnect()
            client.loop_stop()

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
