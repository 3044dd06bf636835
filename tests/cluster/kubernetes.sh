#!/bin/bash
# kubernetes.sh DIR PREFIX COMMAND...: runs COMMAND as the guest's ordinary user, beside a real
# Kubernetes of one node, without Kueue. The node has one image, localhost/pod:1, with busybox and
# the libraries of the berth in PREFIX.
set -euo pipefail
grep -qw throwaway_guest /proc/cmdline

dir=$1 prefix=$2
shift 2
mkdir -p "$dir"
cd "$dir"
export KUBECONFIG=$dir/kubeconfig HOME=$dir

await() {
	for _ in $(seq 400); do
		if "$@" &>/dev/null; then return; fi
		sleep 1
	done
	tail ./*.log >&2
	return 1
}

daemon() {
	"$@" </dev/null &>"$1.log" &
}

start_api() {
	local token
	token=$(openssl rand -hex 16)
	echo "$token,admin,1,system:masters" >tokens
	openssl ecparam -name prime256v1 -genkey -noout -out accounts.key
	cat >kubeconfig <<-END
		apiVersion: v1
		kind: Config
		current-context: test
		clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: pki/apiserver.crt}}]
		users: [{name: test, user: {token: "$token"}}]
		contexts: [{name: test, context: {cluster: test, user: test}}]
	END
	daemon etcd --data-dir etcd --unsafe-no-fsync
	daemon kube-apiserver --etcd-servers=http://127.0.0.1:2379 --cert-dir=pki --bind-address=127.0.0.1 \
		--advertise-address=192.0.2.1 --token-auth-file=tokens --authorization-mode=RBAC \
		--service-cluster-ip-range=10.96.0.0/24 --service-account-issuer=https://test.invalid \
		--service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key \
		--disable-admission-plugins=ServiceAccount --kubelet-preferred-address-types=InternalIP
	await test -s pki/apiserver.crt
	await bash -c ': </dev/tcp/127.0.0.1/6443'
	await kubectl get --raw /readyz
	await kubectl get service kubernetes
}

make_image() {
	mkdir -p root/{bin,tmp}
	cp /bin/busybox root/bin
	ln root/bin/busybox root/bin/sleep
	LD_PRELOAD=libmount.so.1 ldd "$prefix/bin/berth" "$prefix/libexec/berth/berth-image" | grep -oP '^\s.*?\K/\S+' | sort -u |
		xargs cp --parents -Lt root
	tar -C root -cf layer.tar .
	printf '{"architecture": "amd64", "os": "linux", "config": {"Cmd": ["/bin/sleep", "999999"]},
		"rootfs": {"type": "layers", "diff_ids": ["sha256:%s"]}}' "$(sha256sum <layer.tar | cut -c -64)" >config.json
	echo '[{"Config": "config.json", "RepoTags": ["localhost/pod:1"], "Layers": ["layer.tar"]}]' >manifest.json
	tar -cf image.tar manifest.json config.json layer.tar
}

start_node() {
	mount --make-rshared /
	mkdir cni
	echo '{"cniVersion": "0.4.0", "name": "pods",
		"plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}]}' >cni/pods.conflist
	cat >containerd.toml <<-END
		version = 2
		root = "$dir/containerd"
		[plugins."io.containerd.grpc.v1.cri"]
		sandbox_image = "localhost/pod:1"
		disable_apparmor = true
		cni = { bin_dir = "/usr/lib/cni", conf_dir = "$dir/cni" }
	END
	cat >kubelet.yaml <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
		cgroupDriver: cgroupfs
		resolvConf: ""
		makeIPTablesUtilChains: false
		authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
		authorization: {mode: AlwaysAllow}
	END
	daemon containerd --config containerd.toml
	daemon kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
		--controllers=job-controller,garbage-collector-controller
	daemon kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
	make_image
	await ctr version
	ctr -n k8s.io images import image.tar >/dev/null
	daemon kubelet --config=kubelet.yaml --kubeconfig="$KUBECONFIG" --root-dir="$dir/kubelet" --node-ip=192.0.2.1
	await kubectl wait --for=condition=Ready node/guest --timeout=60s
	kubectl taint node guest node.kubernetes.io/not-ready- >/dev/null
}

ip addr add 192.0.2.1/32 dev lo
start_api
start_node
setpriv --reuid tester --regid tester --clear-groups "$@"
