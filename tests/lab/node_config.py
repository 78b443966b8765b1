"""Settings under which containerd and the kubelet run inside private namespaces."""

import json
from pathlib import Path

from tests.lab.images import SANDBOX

ADDRESS = "10.244.0.1"
SOCKET = "/run/containerd/containerd.sock"
CONTAINERD = """\
version = 2
disabled_plugins = [{disabled}]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox}"
restrict_oom_score_adj = true
disable_apparmor = true
disable_cgroup = true
disable_hugetlb_controller = true
cni = {{ bin_dir = "{plugins}", conf_dir = "{networks}" }}

[plugins."io.containerd.grpc.v1.cri".containerd]
snapshotter = "native"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {{ BinaryName = "/run/lab/runc" }}

"""
# These would write to /opt or load kernel modules.
DISABLED = ("internal.v1.opt", *(f"snapshotter.v1.{name}" for name in ("aufs", "btrfs", "devmapper", "zfs")))
NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [
        {"type": "bridge", "bridge": "pods", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}},
    ],
}


def containerd(folder: Path, files: Path) -> Path:
    networks = folder / "networks"
    networks.mkdir()
    (networks / "pods.conflist").write_text(json.dumps(NETWORK))
    disabled = ", ".join(f'"io.containerd.{name}"' for name in DISABLED)
    path = folder / "containerd.toml"
    text = CONTAINERD.format(disabled=disabled, sandbox=SANDBOX, plugins=files / "usr/lib/cni", networks=networks)
    path.write_text(text)
    return path


def kubelet(folder: Path) -> Path:
    settings = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{SOCKET}",
        "authentication": {"x509": {"clientCAFile": str(folder / "ca.crt")}, "webhook": {"enabled": False}},
        "authorization": {"mode": "AlwaysAllow"},
        "tlsCertFile": str(folder / "server.crt"),
        "tlsPrivateKeyFile": str(folder / "server.key"),
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "oomScoreAdj": 0,
        "featureGates": {"KubeletInUserNamespace": True},
        "evictionHard": dict.fromkeys(("memory.available", "nodefs.available", "imagefs.available"), "0%"),
        "imageGCHighThresholdPercent": 100,
        "localStorageCapacityIsolation": False,
        "makeIPTablesUtilChains": False,
        "hairpinMode": "none",
        "resolvConf": "",
        "volumePluginDir": "/var/lib/kubelet/volume-plugins",
        "syncFrequency": "10s",  # How soon a pod sees a changed Secret.
    }
    path = folder / "kubelet.json"
    path.write_text(json.dumps(settings))
    return path
