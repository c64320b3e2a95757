"""The engines' clients, built here and run against a real server."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import sounds

CLIENTS = Path(__file__).parents[2] / "clients"


def check_demo(command, client, right, up, forward):
    """The engine's three directions, as lengths of a metre, say what each printed place must be."""
    printed = subprocess.run(command, check=True, capture_output=True, text=True, timeout=120).stdout
    axes = np.array([right, up, forward])
    lines = {name: [*map(float, rest)] for name, *rest in map(str.split, printed.splitlines())}
    assert lines.pop("frown") == pytest.approx([0, 0.5], abs=0.01)
    places = {name: np.linalg.solve(axes.T, numbers) for name, numbers in lines.items()}
    assert places["left_wrist"] == pytest.approx([-0.4, 1.8, 0.2], abs=0.02)
    assert places["right_wrist"][0] > places["left_wrist"][0] + 0.2
    assert places["right_wrist"][1] < 1.4
    assert places["pelvis"][::2] == pytest.approx([2, 3], abs=0.01)
    assert places["left_hip"][0] == pytest.approx(4.6, abs=0.35)
    assert places["left_hip"][2] > places["right_hip"][2] + 0.08
    # The server itself must have been asked for the character's left, which is our +X.
    target = {"time": 3, "joint": "left_wrist", "position": [0.4, 1.8, 0.2]}
    own = client.generate("raise the left hand", seconds=3, seed=1, request={"targets": [target]}).joint_positions()
    assert places["right_wrist"] == pytest.approx(own[-1, 21] * [-1, 1, 1], abs=0.03)
    stranger = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OMNIMOTION_TOKEN": "wrong"})
    assert stranger.returncode == 1
    assert "error: the token is wrong" in stranger.stderr


def test_the_cpp_client_streams_and_steers_in_unreals_axes(client, system, program, folder):
    program("grpc_cpp_plugin")
    subprocess.run([program("cmake"), "-S", CLIENTS / "cpp", "-B", folder], check=True)
    subprocess.run(["cmake", "--build", folder, "--parallel", "2"], check=True)
    check_demo([folder / "demo", system.address], client, [0, 100, 0], [0, 0, 100], [100, 0, 0])


def test_the_csharp_client_streams_and_steers_in_unitys_axes(client, system, program, folder, monkeypatch):
    for name in (
        "CLI_TELEMETRY_OPTOUT",
        "NOLOGO",
        "SYSTEM_GLOBALIZATION_INVARIANT",
        "CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE",
    ):
        monkeypatch.setenv(f"DOTNET_{name}", "true")
    monkeypatch.setenv("DOTNET_CLI_HOME", str(folder))
    shutil.copytree(CLIENTS / "csharp", "source")
    subprocess.run([program("dotnet"), "build", "source", "-o", "built", "--disable-build-servers"], check=True)
    line = sounds.write(folder / "line.wav", sounds.voice(2))
    check_demo(["dotnet", "built/Demo.dll", system.address, line], client, [1, 0, 0], [0, 1, 0], [0, 0, 1])
