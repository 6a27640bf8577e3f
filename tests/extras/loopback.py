"""Ray probes outside addresses as it starts, so it runs only where loopback is all there is."""

import os
import socket

import pytest


def skip_unless_only_loopback():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("needs a network namespace with only loopback", allow_module_level=True)
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
