"""systemd units. A board's follow the layout of docs/deployment.md."""

import getpass
import json
import sys
from pathlib import Path

_UNIT = """\
[Unit]
Description={description}
Wants=network-online.target
After=network-online.target time-sync.target

[Service]
ExecStart={command}
User={user}
Restart=always
RestartSec=10
OOMPolicy=continue
UMask=0077
NoNewPrivileges=yes
PrivateTmp=yes
{extra}
[Install]
WantedBy=multi-user.target
"""
_INSTALLED = "/opt/parkfed/bin/parkfed"
_BUNDLE = "/var/lib/parkfed"
_CONFINED = f"""\
SupplementaryGroups=video
Environment=HOME={_BUNDLE}/state
ProtectSystem=strict
ReadWritePaths={_BUNDLE}
"""


def camera_unit(name: str) -> str:
    return _unit(f"camera {name}", f"{_INSTALLED} camera {_BUNDLE}", "parkfed", _CONFINED)


def oracle_unit() -> str:
    return _unit("oracle", f"{_INSTALLED} oracle --bundle {_BUNDLE}", "parkfed", _CONFINED)


def server_unit(fleet: Path) -> str:
    program = Path(sys.executable).with_name("parkfed")
    command = f"{_quoted(program)} serve {_quoted(fleet).replace('$', '$$')}"
    return _unit("server", command, getpass.getuser())


def _unit(role: str, command: str, user: str, extra: str = "") -> str:
    unit = _UNIT.format(description=f"parkfed {role}", command=command, user=user, extra=extra)
    return unit.replace("%", "%%")  # systemd's specifiers


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)  # systemd reads C-style escapes
