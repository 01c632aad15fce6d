"""Weights, devices and compiled graphs."""

import os

# OpenVINO, NNCF and the hub's client report usage unless told not to before they are imported.
# Every import of them comes after this package's, and child processes inherit the setting.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
