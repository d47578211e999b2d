#!/bin/sh
# Installs what `make e2e OFFLINE=1` needs on Debian 12 for amd64. Run it as
# root, with micromamba in PATH. It does nothing that is already done.
set -eu

kubernetes=1.34.3
helm=4.2.0
conda=${HOLDFAST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/holdfast}/conda

missing=
for package in podman runc netavark aardvark-dns catatonit mmdebstrap iproute2 iptables busybox-static; do
	[ "$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done
if [ -n "$missing" ]; then
	apt-get update -qq
	# shellcheck disable=SC2086 # a list of words
	DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
fi

# kind mounts this folder into every node.
mkdir -p /lib/modules

for program in kube-apiserver kubeadm kubectl coredns helm; do
	[ -x "$conda/bin/$program" ] && continue
	if ! command -v micromamba >/dev/null; then
		echo "micromamba is needed to install Kubernetes from conda-forge" >&2
		exit 1
	fi
	if [ -d "$conda/conda-meta" ]; then verb=install; else verb=create; fi
	micromamba "$verb" --quiet --yes --prefix "$conda" --channel conda-forge \
		"kubernetes-server=$kubernetes" "kubernetes-node=$kubernetes" "kubernetes-client=$kubernetes" coredns "kubernetes-helm=$helm"
	break
done
