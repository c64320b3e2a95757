"""Runs a rendered chart with no container engine.

Each container is a bubblewrap sandbox with the pod's user, a read-only root, its own volumes and nothing but its own
environment. The source tree is not in it. A pod has an address in the loopback range, which takes the place of 0.0.0.0,
and a service is the lines of a hosts file that name its ready pods.
"""

import base64
import itertools
import math
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc
from infra.chart import INFRA, NAMESPACE, of_kind, pod_of, selects
from servers import eventually, logged

from omnimotion.cluster import find_program

DOMAIN = f"{NAMESPACE}.svc.cluster.local"
ADDRESSES = [f"127.77.{os.getpid() % 250}.{number}" for number in range(1, 60)]


class Image:
    """What the Dockerfile makes, but with its dependencies borrowed from the tests' own environment."""

    def __init__(self, folder):
        self.folder, python = folder, folder / "venv/bin/python"
        block = re.search(r"^ENV ((?:.*\\\n)*.*)", (INFRA / "Dockerfile").read_text(), re.MULTILINE)[1]
        self.environment = dict(re.findall(r"(\w+)=(\S+)", block))
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "venv"], check=True)
        pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, INFRA.parent], check=True)
        subprocess.run([*pip, "--python", python, "install", "--no-deps", *folder.glob("*.whl")], check=True)
        (packages,) = folder.glob("venv/lib/*/site-packages")
        (packages / "borrowed.pth").write_text(str(Path(grpc.__file__).parents[1]))
        (folder / "venv/bin/torchrun").write_text(f"#!{python}\nfrom torch.distributed.run import main\nmain()\n")
        (folder / "venv/bin/torchrun").chmod(0o755)
        caches = {name: value.replace("/opt/omnimotion", str(folder)) for name, value in self.environment.items()}
        del caches["HOME"]
        subprocess.run([python, shutil.copy(INFRA / "warm.py", folder)], env=os.environ | caches, check=True)


class Pod:
    def __init__(self, node, manifest, index=0):
        self.manifest, self.address, self.ready, self._node = manifest, next(node.addresses), False, node
        self.name, self._index, self._process = f"{manifest['metadata']['name']}-{index}", index, None
        (folder := node.folder / f"{self.name}-{self.address}").mkdir()
        self.log, self._volumes, self.spec = folder / "log", {}, manifest["spec"]
        for volume in self.spec["volumes"]:
            claim = volume.get("persistentVolumeClaim", {}).get("claimName")
            self._volumes[volume["name"]] = place = node.folder / claim if claim else folder / volume["name"]
            place.mkdir(exist_ok=True)
            for key, content in node.secrets[volume["secret"]["secretName"]].items() if "secret" in volume else ():
                (place / key).write_text(content)

    def environment(self, container):
        known = dict(self._node.image.environment)
        for entry in container.get("env", []):
            source = entry.get("valueFrom", {})
            if secret := source.get("secretKeyRef"):
                known[entry["name"]] = self._node.secrets[secret["name"]][secret["key"]]
            elif "resourceFieldRef" in source:
                cores = str(container["resources"]["requests"]["cpu"])
                known[entry["name"]] = str(math.ceil(float(cores.rstrip("m")) / (1000 if "m" in cores else 1)))
            else:
                known[entry["name"]] = str(self._index) if "fieldRef" in source else self._filled(entry["value"], known)
        return known

    def _filled(self, text, known):
        return re.sub(r"\$\((\w+)\)", lambda match: known[match[1]], text).replace("0.0.0.0", self.address)

    def _launch(self, container, command):
        node, known, user = self._node, self.environment(container), str(self.spec["securityContext"]["runAsUser"])
        known["PATH"] += "".join(f":{folder}" for folder in node.programs)
        box = ["bwrap", "--unshare-user", "--uid", user, "--gid", user, "--unshare-uts"]
        box += ["--hostname", self.name, "--proc", "/proc", "--dev", "/dev", "--chdir", "/"]
        for mount in container["volumeMounts"]:
            box += [
                "--ro-bind" if mount.get("readOnly") else "--bind",
                self._volumes[mount["name"]],
                mount["mountPath"],
            ]
        shared = ["/usr", "/bin", "/lib", "/lib64", "/sys", "/etc/ssl", "/etc/alternatives", "/etc/ld.so.cache"]
        for place in [
            *shared,
            sys.prefix,
            sys.base_prefix,
            node.image.folder,
            *(program.parent for program in node.programs),
        ]:
            box += ["--ro-bind-try", place, place]
        box += ["--ro-bind", node.image.folder, "/opt/omnimotion"]
        for name in ("hosts", "passwd", "resolv.conf"):
            box += ["--ro-bind", node.folder / name, f"/etc/{name}"]
        words = [shutil.which("bwrap"), *box[1:], "--remount-ro", "/", *(self._filled(word, known) for word in command)]
        with self.log.open("a") as log:
            return subprocess.Popen(words, env=known, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def run(self, *command):
        """As `kubectl exec` would."""
        assert self._launch(self.spec["containers"][0], command).wait(300) == 0, self.log.read_text()[-3000:]

    def start(self):
        """Until it is ready, or if it is a job's, until it has ended."""
        (main,) = self.spec["containers"]
        for container in [*self.spec.get("initContainers", []), main]:
            self._process = self._launch(container, container["command"])
            if "readinessProbe" not in container:
                assert self._process.wait(300) == 0, self.log.read_text()[-3000:]
                continue
            eventually(lambda: self._passes(main["readinessProbe"]), 200)
            assert "livenessProbe" not in main or self._passes(main["livenessProbe"])
            self.ready = True
            self._node.publish()

    def _passes(self, probe):
        assert self._process.poll() is None, self.log.read_text()[-3000:]
        try:
            if "tcpSocket" in probe:
                return socket.create_connection((self.address, probe["tcpSocket"]["port"]), 2).close() is None
            with grpc.insecure_channel(
                f"{self.address}:{probe['grpc']['port']}", [("grpc.enable_http_proxy", 0)]
            ) as channel:
                asked = health_pb2.HealthCheckRequest(service=probe["grpc"].get("service", ""))
                return (
                    health_pb2_grpc.HealthStub(channel).Check(asked, 5).status == health_pb2.HealthCheckResponse.SERVING
                )
        except (OSError, grpc.RpcError):
            return False

    def signal(self, number):
        pid = self._process.pid
        for child in (
            Path(f"/proc/{pid}/task/{pid}/children").read_text().split() if self._process.poll() is None else ()
        ):
            os.kill(int(child), number)

    def stop(self):
        """As the kubelet would. Gives its exit status."""
        self.ready = False
        self._node.publish()
        if hook := self.spec["containers"][0].get("lifecycle"):
            self.run(*hook["preStop"]["exec"]["command"])
        self.signal(signal.SIGTERM)
        return self._process.wait(self.spec["terminationGracePeriodSeconds"])

    def kill(self):
        self.ready = False
        if self._process:
            self.signal(signal.SIGKILL)
            self._process.wait()

    def calls(self, method):
        return [call for call in logged(self.log, "call") if call["method"] == method]


class Node:
    def __init__(self, folder, image):
        self.folder, self.image, self.addresses, self.pods, self.secrets = folder, image, iter(ADDRESSES), [], {}
        self.programs = {Path(find_program(name)).parent for name in ("minio", "initdb", "redis-server")} - {
            Path("/usr/bin")
        }
        self._services, self._writing = {}, threading.Lock()
        (folder / "passwd").write_text("postgres:x:999:999::/tmp:/bin/sh\nomnimotion:x:65532:65532::/tmp:/bin/sh\n")
        (folder / "resolv.conf").write_text(f"nameserver {ADDRESSES[-1]}\n")
        (folder / "hosts").touch()

    def publish(self):
        with self._writing, (self.folder / "hosts").open("r+") as hosts:
            lines = ["127.0.0.1 localhost"]
            for pod in self.pods:
                own = [pod.name, f"{pod.name}.{pod.spec.get('subdomain', 'pod')}.{DOMAIN}"]
                names = [
                    f"{name}.{DOMAIN}" for name, selector in self._services.items() if selects(selector, pod.manifest)
                ]
                lines.append(" ".join([pod.address, *(names if pod.ready else own if "subdomain" in pod.spec else [])]))
            # In place and at one length, since the sandboxes hold this very file and may be reading it.
            hosts.write("\n".join(line for line in lines if " " in line).ljust(8000) + "\n")

    def start(self, *manifests, count=1):
        new = [Pod(self, manifest, index) for manifest, index in itertools.product(manifests, range(count))]
        self.pods += new
        self.publish()
        with ThreadPoolExecutor(len(new) or 1) as pool:
            list(pool.map(Pod.start, new))
        return new

    def apply(self, objects):
        """One pod for each workload that is new or has changed. Gives the pods that are now to be stopped."""
        for name, secret in of_kind(objects, "Secret").items():
            self.secrets.setdefault(
                name, {key: base64.b64decode(value).decode() for key, value in secret["data"].items()}
            )
        self._services = {name: service["spec"]["selector"] for name, service in of_kind(objects, "Service").items()}
        wanted, running = [], [pod for pod in self.pods if pod.ready]
        hooks = [job for job in of_kind(objects, "Job").values() if "annotations" in job["metadata"]]
        for workloads in (of_kind(objects, "StatefulSet").values(), hooks, of_kind(objects, "Deployment").values()):
            wanted += (manifests := [pod_of(workload) for workload in workloads])
            self.start(*(manifest for manifest in manifests if manifest not in [pod.manifest for pod in running]))
        return [pod for pod in running if pod.manifest not in wanted]

    def part(self, component):
        """Its newest ready pod."""
        labels = {"app.kubernetes.io/component": component}
        return [pod for pod in self.pods if pod.ready and selects(labels, pod.manifest)][-1]
