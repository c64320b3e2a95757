"""The chart against a real API server, and the other files against their checkers."""

import itertools
import json
import os
import random
import ssl
import subprocess
import sys
import tomllib
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from infra.chart import INFRA, NAMESPACE, RELEASE, helm, of_kind, pods, rendered, selects
from servers import eventually

from omnimotion.cluster import free_ports
from omnimotion_motion.settings import Settings

URLS = {"redis": "rediss://cache:6379", "postgresql": "postgresql://a:b@db/c", "minio": "https://a:b@s3/c"}
RUN = {"name": "hero-v2", "datasets": ["mine", "cmu:0.5"]}
PLACED = {"nodeSelector": {"pool": "gpu"}, "tolerations": [{"key": "nvidia.com/gpu", "operator": "Exists"}]}
ROLE = "eks.amazonaws.com/role-arn"
CHOICES = [
    *([{}, {store: {"url": url}}, {store: {"existingSecret": "theirs"}}] for store, url in URLS.items()),
    [{}, {"token": {"value": "1234"}}, {"token": {"existingSecret": "theirs"}}],
    [{"tls": tls} for tls in ({"names": ["motion.example"]}, {"existingSecret": "theirs"}, {"enabled": False})],
    [{}, {"parts": {"denoiser": {"gpus": 1, "maxReplicas": 2, **PLACED}, "worker-import": {"minReplicas": 0}}}],
    [{}, {"serviceAccount": {"annotations": {ROLE: "studio"}}}, {"serviceAccount": {"existingName": "theirs"}}],
    [{}, {"autoscaling": {"keda": True}}],
    [{}, {"networkPolicy": {"enabled": False}}, {"networkPolicy": {"clients": [{"podSelector": {}}]}}],
    [{}, {"training": RUN}, {"training": RUN | {"nodes": 2, "gpus": 8, "existingClaim": "theirs", **PLACED}}],
    [{}, {"model": "2", "previous": {"model": "starter"}}],
    [{}, {"service": {"type": "LoadBalancer"}, "image": {"pullSecrets": ["a"]}, "storageClass": "fast"}],
    [{}, {"settings": {"MAX_UPLOAD_BYTES": 2**32, "CAPTION_URL": "http://a/v1"}, "settingsSecret": "theirs"}],
]
GROUPS = {"v1": "api/v1"}


def mixes(together):
    """Values in which every choice meets every other, so many at a time."""
    chance, met, groups = random.Random(0), set(), list(itertools.combinations(range(len(CHOICES)), together))
    for group in groups:
        for wanted in itertools.product(*(range(len(CHOICES[axis])) for axis in group)):
            if (group, wanted) not in met:
                picks = {axis: chance.randrange(len(choices)) for axis, choices in enumerate(CHOICES)}
                picks |= dict(zip(group, wanted, strict=True))
                met |= {(axes, tuple(picks[axis] for axis in axes)) for axes in groups}
                yield {key: value for axis, pick in picks.items() for key, value in CHOICES[axis][pick].items()}


class Api:
    def __init__(self, folder, port):
        self.url, self._trust = f"https://127.0.0.1:{port}", folder / "apiserver.crt"
        cluster = {"server": self.url, "certificate-authority": str(self._trust)}
        config = {"clusters": [{"name": "it", "cluster": cluster}], "users": [{"name": "it", "user": {"token": "t"}}]}
        config |= {"contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}], "current-context": "it"}
        (folder / "config").write_text(json.dumps(config))
        self.flags = ["--kubeconfig", folder / "config", "--no-hooks"]

    def ask(self, path, body=None, method=None):
        headers = {"Authorization": "Bearer t", "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"{self.url}/{path}", body and json.dumps(body).encode(), headers, method=method
        )
        secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self._trust))
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({}), secure).open(request) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise ValueError(json.load(error)["message"]) from None

    def path(self, version, kind):
        plural = kind.lower().replace("policy", "policie") + "s"
        return f"{GROUPS.get(version, f'apis/{version}')}/namespaces/{NAMESPACE}/{plural}"

    def create(self, manifest, dry=True):
        return self.ask(
            f"{self.path(manifest['apiVersion'], manifest['kind'])}?fieldValidation=Strict{'&dryRun=All' * dry}",
            manifest,
        )

    def listed(self, version, kind):
        return {manifest["metadata"]["name"]: manifest for manifest in self.ask(self.path(version, kind))["items"]}


def account(name):
    return {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}


def succeeds(work):
    try:
        return work()
    except (OSError, ValueError):
        return None


@pytest.fixture(scope="module")
def api(tmp_path_factory, program):
    program("helm")
    folder, ports = tmp_path_factory.mktemp("api"), free_ports(["api", "etcd", "peer"])
    subprocess.run([program("openssl"), "genrsa", "-out", folder / "key"], check=True, capture_output=True)
    (folder / "tokens").write_text("t,admin,1,system:masters\n")
    etcd, peer = (f"http://127.0.0.1:{ports[name]}" for name in ("etcd", "peer"))
    store = [f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}", f"--listen-peer-urls={peer}"]
    server = [f"--etcd-servers={etcd}", f"--secure-port={ports['api']}", "--cert-dir=.", "--token-auth-file=tokens"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"]
    server += ["--service-account-key-file=key", "--service-account-signing-key-file=key"]
    server += ["--service-account-issuer=test", "--service-cluster-ip-range=127.9.0.0/16"]
    with ExitStack() as stack, (folder / "log").open("w") as log:
        for command in ([program("etcd"), *store], [program("kube-apiserver"), *server]):
            stack.callback(stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)).kill)
        made, labels = Api(folder, ports["api"]), {"pod-security.kubernetes.io/enforce": "restricted"}
        namespace = {"metadata": {"name": NAMESPACE, "labels": labels}}
        eventually(lambda: succeeds(lambda: made.ask("api/v1/namespaces", namespace)))
        for name in ("default", "theirs"):
            made.create(account(name), dry=False)
        made.ask("apis/apiextensions.k8s.io/v1/customresourcedefinitions", keda_definition())
        eventually(lambda: succeeds(lambda: made.ask(made.path("keda.sh/v1alpha1", "ScaledObject"))))
        yield made


def keda_definition():
    """KEDA's own, if KEDA_CRD names its file, and else one that takes any fields."""
    if "KEDA_CRD" in os.environ:
        return yaml.safe_load(Path(os.environ["KEDA_CRD"]).read_text())
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {"group": "keda.sh", "scope": "Namespaced", "names": {"kind": "ScaledObject", "plural": "scaledobjects"}}
    versions = [{"name": "v1alpha1", "served": True, "storage": True, "schema": anything}]
    return {"metadata": {"name": "scaledobjects.keda.sh"}, "spec": spec | {"versions": versions}}


def test_mixes_of_values_are_accepted_at_the_restricted_level(api):
    seen, known = set(), {f"OMNIMOTION_{name.upper()}" for name in Settings.model_fields}
    # A pod is admitted only if its account is really there, and all else here is a dry run.
    api.create(account(RELEASE), dry=False)
    for count, values in enumerate(mixes(int(os.environ.get("MIXED_TOGETHER", 2))), 1):  # noqa: B007
        objects = rendered(values)
        for manifest in [*objects, *pods(objects)]:
            if (text := json.dumps(manifest)) not in seen:
                seen.add(text)
                api.create(
                    manifest
                    if manifest["kind"] != "ServiceAccount"
                    else manifest | {"metadata": manifest["metadata"] | {"name": "new"}}
                )
        for service in of_kind(objects, "Service").values():
            assert sum(selects(service["spec"]["selector"], pod) for pod in pods(objects)) == 1
        variables = [variable for pod in pods(objects) for variable in pod["spec"]["containers"][0]["env"]]
        assert {variable["name"] for variable in variables if variable["name"].startswith("OMNIMOTION_")} <= known
        assert not [variable for variable in variables if "e+" in variable.get("value", "")]
    print(f"{count} mixes, {len(seen)} objects")
    privileged = pods(objects)[0]
    del privileged["spec"]["securityContext"]
    with pytest.raises(ValueError, match="violates PodSecurity"):
        api.create(privileged)
    api.ask(f"{api.path('v1', 'ServiceAccount')}/{RELEASE}", method="DELETE")


def test_our_own_pods_run_as_the_account_that_holds_the_role(program):
    program("helm")
    values = {"serviceAccount": {"annotations": {ROLE: "studio"}}, "training": RUN}
    objects = rendered(values | {"minio": {"url": "https://s3.example/bucket/prefix"}})
    assert of_kind(objects, "ServiceAccount")[RELEASE]["metadata"]["annotations"] == {ROLE: "studio"}
    others = {pod["metadata"]["name"] for pod in pods(objects) if pod["spec"].get("serviceAccountName") != RELEASE}
    assert others == {f"{RELEASE}-redis", f"{RELEASE}-postgresql"}


def test_an_upgrade_from_a_chart_with_no_account_migrates_without_one(program):
    program("helm")
    text = helm("template", RELEASE, INFRA / "chart", "--is-upgrade", values={"serviceAccount": None})
    objects = list(filter(None, yaml.load_all(text, yaml.CSafeLoader)))
    assert RELEASE in of_kind(objects, "ServiceAccount")
    assert "serviceAccountName" not in of_kind(objects, "Job")[f"{RELEASE}-migrate"]["spec"]["template"]["spec"]


def test_an_upgrade_keeps_the_secrets_and_the_services_that_gateways_still_use(api):
    def upgrade(**values):
        helm("upgrade", "--install", RELEASE, INFRA / "chart", *api.flags, values=values)
        secrets = api.listed("v1", "Secret")
        return [secrets[name]["data"] for name in (RELEASE, f"{RELEASE}-tls")]

    def denoisers():
        found = (deployment for name, deployment in api.listed("apps/v1", "Deployment").items() if "denoiser" in name)
        return {deployment["spec"]["template"]["spec"]["containers"][0]["env"][0]["value"] for deployment in found}

    first = upgrade()
    assert len(api.listed("keda.sh/v1alpha1", "ScaledObject")) == 3
    api.create(gateway := next(pod for pod in pods(rendered({})) if "gateway" in pod["metadata"]["name"]), dry=False)
    assert (upgrade(model="hero-v2"), denoisers()) == (first, {"starter", "hero-v2"})
    api.ask(f"{api.path('v1', 'Pod')}/{gateway['metadata']['name']}", method="DELETE")
    secrets, tls = upgrade(model="hero-v2", tls={"names": ["motion.example"]})
    assert (secrets, tls["ca.crt"], denoisers()) == (first[0], first[1]["ca.crt"], {"hero-v2"})
    assert tls["tls.crt"] != first[1]["tls.crt"]
    helm("uninstall", RELEASE, *api.flags)
    assert upgrade()[0] == first[0]
    helm("uninstall", RELEASE, *api.flags)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"modle": "a"}, "modle"),
        ({"minio": {"url": "s3://bucket"}}, "minio/url"),
        ({"redis": {"url": "redis://a", "existingSecret": "b"}}, "redis"),
        ({"parts": {"gateway": {"minReplicas": 9}}}, "parts.gateway: minReplicas is over maxReplicas"),
        ({"training": {"name": "a"}}, "training.datasets"),
    ],
)
def test_wrong_values_are_refused_by_name(program, values, message):
    program("helm")
    with pytest.raises(ValueError, match=message):
        rendered(values)


def test_the_dockerfile_and_the_compose_file_pass_their_checkers(program):
    subprocess.run([Path(sys.prefix, "bin/hadolint"), INFRA / "Dockerfile"], check=True)
    cuda_stage = (INFRA / "Dockerfile").read_text().partition("AS cuda")[2].partition("FROM")[0]
    assert "LD_LIBRARY_PATH=/usr/local/nvidia/lib64" in cuda_stage
    command = [program("docker-compose"), "-f", INFRA / "compose.yaml", "config", "--format=json"]
    secrets = {"OMNIMOTION_TOKEN": "a", "STORES_PASSWORD": "b"}
    services = json.loads(subprocess.check_output(command, env=os.environ | secrets))["services"]
    assert [port["host_ip"] for service in services.values() for port in service.get("ports", [])] == ["127.0.0.1"]
    version = tomllib.loads((INFRA.parent / "pyproject.toml").read_text())["project"]["version"]
    assert services["gateway"]["image"] == f"omnimotion:{version}"
    assert yaml.safe_load((INFRA / "chart/Chart.yaml").read_text())["appVersion"] == version
