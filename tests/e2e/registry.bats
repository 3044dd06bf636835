#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

DATA='from the second layer'

fetches() { # IMAGE, on a node with an empty cache
	rm -rf "$BERTH_CACHE"
	prints "$DATA" berth run -q "$@" cat /opt/app/data
}

fails() { # PATTERN IMAGE
	rm -rf "$BERTH_CACHE"
	refused "$1" berth run -q --report report "${@:2}" true
	never_says s3cret
	run -1 grep s3cret report
	equal "$(files_in "$BERTH_CACHE" ! -path "*/manifests/*")" 0
}

login_file() { # PATH JSON
	mkdir -p "$(dirname "$1")" && echo "$2" >"$1"
}

@test "docker://, a bare name and a digest, from the real registry" {
	start_registry
	fetches "docker://$REGISTRY/lab/app:1"
	fetches "$REGISTRY/lab/app@$(skopeo inspect --format '{{.Digest}}' "oci:$APP")"
	echo "{\"default_registry\": \"$REGISTRY\"}" >"$BERTH_CONFIG"
	fetches lab/app:1
	fails "has no tag '2' of lab/app" lab/app:2
	fails 'has no manifest sha256:000' "lab/app@sha256:$(printf '0%.0s' {1..64})"
}

@test "Docker's manifest lists, and --platform" {
	start_registry
	layout multi --platform linux/s390x,linux/amd64,linux/arm64 "$FIXTURES/root.tar"
	skopeo copy -q --all --format v2s2 --dest-tls-verify=false oci:multi "docker://$REGISTRY/multi"
	prints "linux/$(dpkg --print-architecture)" berth run -q "$REGISTRY/multi" cat /platform
	prints linux/s390x berth run -q --platform linux/s390x "$REGISTRY/multi" cat /platform
	fails 'no platform linux/riscv64, only linux/s390x' --platform riscv64 "$REGISTRY/multi"
}

@test "TLS with the site's CA, and a password from variables, files or a helper" {
	start_registry secure
	local image=$REGISTRY/lab/app:1 auth
	auth=$(printf alice:s3cret-pw | base64)
	fails 'certificate*ca_file' "$image"
	configure "\"ca_file\": \"$T/ca\""
	fails 'wants a login' "$image"
	BERTH_REGISTRY_USER=alice BERTH_REGISTRY_PASSWORD=s3cret-wrong fails 'password is wrong' "$image"
	BERTH_REGISTRY_USER=alice BERTH_REGISTRY_PASSWORD=s3cret-pw fetches "$image"
	APPTAINER_DOCKER_USERNAME=alice APPTAINER_DOCKER_PASSWORD=s3cret-pw fetches "$image"

	login_file ~/.docker/config.json "{\"auths\": {\"https://$REGISTRY/v1/\": {\"auth\": \"$auth\"}}}"
	fetches "$image"
	login_file ~/.docker/config.json "{\"auths\": {\"x\": {\"auth\": s3cret}}}"
	fails 'config.json: not valid JSON' "$image"
	login_file "$T/run/containers/auth.json" "{\"auths\": {\"$REGISTRY\": {\"auth\": \"eDp4\"}, \"$REGISTRY/lab\": {\"auth\": \"$auth\"}}}"
	XDG_RUNTIME_DIR=$T/run fetches "$image"

	login_file ~/.docker/config.json "{\"credHelpers\": {\"$REGISTRY\": \"lab\"}}"
	printf '#!/bin/sh\n[ "$1 $(cat)" = "get %s" ] && echo '\''{"Username": "alice", "Secret": "s3cret-pw"}'\' \
		"$REGISTRY" >docker-credential-lab
	chmod +x docker-credential-lab
	PATH=$PWD:$PATH fetches "$image"
}

@test "oras://: a SIF that Apptainer pushed keeps its bytes" {
	need_apptainer
	start_registry
	berth pull -q -o app.sif "$APP"
	apptainer push --no-https app.sif "oras://$REGISTRY/lab/sif:1"
	fetches "oras://$REGISTRY/lab/sif:1"
	berth pull -q "oras://$REGISTRY/lab/sif:1"
	cmp app.sif ~/.local/share/berth/images/*.sif
	berth image verify
}

@test "a SIF at an address: resumed, kept, and with no secret in the messages" {
	mkdir served
	berth pull -q -o served/app.sif "$APP"
	echo '<html>' >served/page
	start_stand_in served
	fetches "http://me:s3cret@$REGISTRY/files/app.sif?token=s3cret"
	fails 'is not a SIF' "http://me:s3cret@$REGISTRY/files/page?token=s3cret"
	fails 'HTTP 404' "http://$REGISTRY/absent.sif?token=s3cret"
	berth pull -q "http://$REGISTRY/files/app.sif"
	kill "$SERVER"
	fetches "http://$REGISTRY/files/app.sif"
}

@test "tokens: anonymous, by password, NGC's user, an identity token, and one that expires" {
	start_stand_in
	fetches "$REGISTRY/public:app"
	fetches "$REGISTRY/expiring:app"
	fails 'wants a login' "$REGISTRY/private:app"
	BERTH_REGISTRY_USER=alice BERTH_REGISTRY_PASSWORD=s3cret-wrong fails 'password is wrong' "$REGISTRY/private:app"
	BERTH_REGISTRY_USER='$oauthtoken' BERTH_REGISTRY_PASSWORD=s3cret-key fetches "$REGISTRY/private:app"
	BERTH_REGISTRY_PASSWORD=s3cret-key fails 'in single quotes' "$REGISTRY/private:app"
	login_file ~/.docker/config.json "{\"auths\": {\"$REGISTRY\": {\"identitytoken\": \"s3cret-id\"}}}"
	fetches "$REGISTRY/private:app"
}

@test "a redirect to another host carries no credentials" {
	start_stand_in
	fetches "$REGISTRY/redirect:app"
	equal "$(grep -v "^${REGISTRY#*:} " "$T/requests" | cut -d ' ' -f 3 | xargs)" 'None None None'
}

@test "a host behind a redirect gets a token of its own, and none of the registry's credentials" {
	start_stand_in
	export BERTH_REGISTRY_USER=alice BERTH_REGISTRY_PASSWORD=s3cret-pw
	fetches "$REGISTRY/gateway:app"
	equal "$(grep -v "^${REGISTRY#*:} " "$T/requests" | grep -oE 'Basic|s3cret-token-[0-9]+' | sort -u)" s3cret-token-2
	fails 'redirects to http://127.0.0.1:*credentials follow no redirect' "$REGISTRY/private-gateway:app"
	unset BERTH_REGISTRY_PASSWORD
	login_file ~/.docker/config.json "{\"auths\": {\"$REGISTRY\": {\"identitytoken\": \"s3cret-id\"}}}"
	fails 'get a token*HTTP 404' "$REGISTRY/moved-realm:app"
}

@test "a challenge that is only on /v2/, and a tag whose digest header is wrong" {
	start_stand_in
	local code
	for code in 401 403 404; do
		fails 'wants a login' "$REGISTRY/private-$code:app"
		BERTH_REGISTRY_USER=alice BERTH_REGISTRY_PASSWORD=s3cret-pw fetches "$REGISTRY/private-$code:app"
	done
	fetches "$REGISTRY/forged:app"
}

@test "a proxy's refusal is told from the registry's" {
	start_stand_in
	fails 'HTTP 403 with a web page*allow that host' "$REGISTRY/blocked:app"
	fails 'HTTP 403 with a web page' "$REGISTRY/firewall:app"
	never_says "$REGISTRY answered"
	fails 'sent a web page, so it is no registry' "$REGISTRY/portal:app"
	fails 'wants a login for denied' "$REGISTRY/denied:app"
	# These names are never looked up: the stand-in refuses CONNECT.
	export https_proxy=http://$REGISTRY
	fails 'the proxy does not allow https://registry.invalid:443' registry.invalid/ok:app
	fails 'the proxy on the way to https://login.invalid:443 wants a login of its own' login.invalid/ok:app
}

@test "a signed manifest of schema 1 is named, and the advice works" {
	REGISTRY_COMPATIBILITY_SCHEMA1_ENABLED=true start_registry
	skopeo copy -q --format v2s1 --dest-tls-verify=false --digestfile digest "oci:$APP" "docker://$REGISTRY/old:1"
	fails 'obsolete schema 1*skopeo copy docker://NAME oci-archive:FILE' "$REGISTRY/old:1"
	fails 'obsolete schema 1' "$REGISTRY/old@$(<digest)"
	skopeo copy -q --src-tls-verify=false "docker://$REGISTRY/old:1" oci-archive:old.tar
	fetches old.tar
}

@test "podman's login is found without XDG_RUNTIME_DIR, unless another user could have written it" {
	start_stand_in
	local image=$REGISTRY/private:app login place
	login="{\"auths\": {\"$REGISTRY\": {\"auth\": \"$(printf alice:s3cret-pw | base64)\"}}}"
	login_file "$T/config/containers/auth.json" "$login"
	XDG_CONFIG_HOME=$T/config fetches "$image"
	export TMPDIR=$T/tmp
	for place in "$TMPDIR"/{podman-run,storage-run,containers-user}-"$UID"; do
		login_file "$place/containers/auth.json" "$login"
		fetches "$image"
		chmod o+w "$place"
		fails 'wants a login' "$image"
	done
	for place in "user/$UID/containers" "containers/$UID"; do
		login_file "$T/run/$place/auth.json" "$login"
		rm -r "$BERTH_CACHE"
		prints '' on_host "mount --bind $T/run /run" berth run -q "$image" true
		rm -r "$T/run"
	done
}

@test "a cut connection resumes where it was, even if the server ignores the range" {
	start_stand_in
	fetches "$REGISTRY/cut:app"
	grep -q 'bytes=70000-' "$T/requests"
	grep -q 'bytes=370000-' "$T/requests"
	fetches "$REGISTRY/rangeless:app"
}

@test "429 and 503 are waited out, within a bound" {
	start_stand_in
	fetches "$REGISTRY/busy:app"
	equal "$(grep -c busy/manifests "$T/requests")" 3
	fails 'HTTP 429*a pause of 1:00:00*berth login' "$REGISTRY/banned:app"
}

@test "a registry that lies, never answers or is not there" {
	start_stand_in
	fails 'it is corrupt: its digest is' "$REGISTRY/lying:app"
	fails 'it is corrupt' "$REGISTRY/forged@$(skopeo inspect --format '{{.Digest}}' "oci:$APP")"
	fails 'sends more than' "$REGISTRY/endless:app"
	fails 'berth pull where there is a network' 127.0.0.1:1/app
	configure '"stall_time": "0.5s"'
	fails 'sent nothing for 0.5 seconds' "$REGISTRY/silent:app"
}

@test "a mirror is asked first, without the registry's password, and passed over if it fails" {
	start_stand_in
	configure "\"mirrors\": {\"127.0.0.1:1\": [\"http://$REGISTRY/prefix\"]}"
	BERTH_REGISTRY_USER=alice BERTH_REGISTRY_PASSWORD=s3cret-pw fetches public:app
	grep -q /v2/prefix/public/manifests/app "$T/requests"
	run -1 grep Basic "$T/requests"
	configure "\"mirrors\": {\"$REGISTRY\": \"127.0.0.1:1\"}"
	fetches "$REGISTRY/ok:app"
}

@test "a proxy is used, and plain HTTP beyond loopback only when asked for" {
	start_stand_in
	# The name is never looked up: both schemes go to the stand-in, which refuses CONNECT.
	export http_proxy=http://$REGISTRY https_proxy=http://$REGISTRY
	fails 'is not HTTPS' http://registry.invalid/files/app.sif
	[[ ! -e $T/requests ]]
	fetches --plain-http registry.invalid/ok:app
	grep -q ' http://registry.invalid/v2/ok/manifests/app' "$T/requests"
}

@test "progress is a bar on a terminal, and a line in a log" {
	start_stand_in
	run -0 script -qec "berth pull $REGISTRY/trickle:app" /dev/null
	says '\[#*\] *iB of *MiB, *iB/s, * left'
	run -0 berth run "$REGISTRY/trickle:base" true
	equal "${#lines[@]}" 1
	says "berth: fetching $REGISTRY/trickle:base (*iB)"
}

@test "a blob's first bytes that come alone, a cut after its last, and a scope of the registry's own" {
	start_stand_in
	fetches "$REGISTRY/halting:app"
	fetches "$REGISTRY/unfinished:app"
	fetches "$REGISTRY/renamed:app"
	grep -q 'scope=repository%3Aother%3Apull' "$T/requests"
}

@test "a push follows redirects" {
	start_registry
	local real=$REGISTRY
	start_stand_in
	berth pull -q -o app.sif "$APP"
	berth push -q app.sif "oras://$REGISTRY/${real#*:}/moved:1"
	fetches "oras://$real/moved:1"
}

@test "a repeated pull asks by HEAD, and still follows a tag that has moved" {
	cp -r "$FIXTURES/oci" layout
	start_stand_in layout
	for _ in 1 2 3; do berth pull -q "$REGISTRY/public:base"; done
	equal "$(grep /manifests/ "$T/requests" | grep -v ' None None ' | awk '{print $NF}' | xargs)" 'GET HEAD HEAD'
	umoci tag --image layout:app base
	berth pull -q "$REGISTRY/public:base"
	prints 'from the second layer' berth run -q "$REGISTRY/public:base" cat /opt/app/data
	for _ in 1 2; do berth pull -q "$REGISTRY/headless:base"; done
}
