"""Stops our libraries from contacting anyone unasked. They read these switches on import."""

import os

SWITCHES = {
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "0",
    "YOLO_VERBOSE": "0",  # Ultralytics logs to standard output, which carries our results
    "ULTRALYTICS_SAFE_LOAD": "1",  # a .pt file is a pickle
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "NNCF_CI": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}


def switch_off_unasked_calls() -> None:
    for name, value in SWITCHES.items():
        os.environ.setdefault(name, value)
    # Importing Ultralytics would otherwise confine torch to one core.
    os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
