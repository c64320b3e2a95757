"""The chart, rendered."""

import copy
import json
import subprocess
from pathlib import Path

import yaml

INFRA = Path(__file__).parents[2] / "infra"
RELEASE, NAMESPACE = "om", "studio"


def helm(*arguments, values=None):
    command = ["helm", *map(str, arguments), "--namespace", NAMESPACE]
    given = [] if values is None else ["--values", "-"]
    done = subprocess.run([*command, *given], input=json.dumps(values), capture_output=True, text=True)
    if done.returncode:
        raise ValueError(done.stderr)
    return done.stdout


def rendered(values):
    text = helm("template", RELEASE, INFRA / "chart", values=values)
    return [manifest for manifest in yaml.load_all(text, yaml.CSafeLoader) if manifest]


def of_kind(objects, *kinds):
    return {manifest["metadata"]["name"]: manifest for manifest in objects if manifest["kind"] in kinds}


def pod_of(workload):
    """As its controller would make it."""
    pod, name = copy.deepcopy(workload["spec"]["template"]), workload["metadata"]["name"]
    for claim in workload["spec"].get("volumeClaimTemplates", []):
        pod["spec"]["volumes"].append({"name": claim["metadata"]["name"], "persistentVolumeClaim": {"claimName": name}})
    return {"apiVersion": "v1", "kind": "Pod", "metadata": pod["metadata"] | {"name": name}, "spec": pod["spec"]}


def pods(objects):
    return [pod_of(workload) for workload in of_kind(objects, "Deployment", "StatefulSet", "Job").values()]


def selects(labels, pod):
    return labels.items() <= pod["metadata"]["labels"].items()
