# What the tests of signatures and of the policy share.
# shellcheck disable=SC2034,SC2016 # the tests use the variables; what is in single quotes is for another shell
source "$BATS_TEST_DIRNAME/helpers.bash"

COMPAT=$PREFIX/libexec/berth/compat

make_key() { # NAME [ALGORITHM [OPTION]]: writes NAME.pem and NAME.pub
	openssl genpkey -algorithm "${2:-ed25519}" ${3:+-pkeyopt "$3"} -out "$1.pem" 2>/dev/null
	openssl pkey -in "$1.pem" -pubout -out "$1.pub"
}

signed_sif() { # FILE KEY [IMAGE]
	berth pull -q -o "$1" "${3:-$APP}"
	berth sign -q --key "$2.pem" "$1"
}

# The real cosign fills a real registry, in a network that has nothing else. The result is $SIGNED.
cosign_once() {
	SIGNED=$BATS_FILE_TMPDIR/signed
	need 'cosign, or micromamba to install it' test -n "$COSIGN_BIN"
	[[ -e $SIGNED/complete ]] || on_own_network : "$HERE/cosign-images.sh" "$SIGNED" "$FIXTURES/oci" "$COSIGN_BIN/cosign"
	cp "$SIGNED"/*.pub .
}

# Serves a copy of what cosign wrote, and sets $REGISTRY and $SERVER.
start_signed_registry() {
	cosign_once
	cp -r "$SIGNED/storage" "$T/storage"
	start_registry
	SERVER=$PID
}

stop_registry() {
	kill "$SERVER"
	wait "$SERVER" || true
}

digest_of() { # REPOSITORY:TAG
	echo "sha256:$(skopeo inspect --raw --tls-verify=false "docker://$REGISTRY/lab/$1" | sha256sum | cut -d ' ' -f 1)"
}

manifest_at() { # REPOSITORY REFERENCE
	curl -sf -H 'Accept: application/vnd.oci.image.manifest.v1+json, application/vnd.oci.image.index.v1+json' "$REGISTRY/v2/lab/$1/manifests/$2"
}

put_manifest() { # REPOSITORY REFERENCE: from standard input
	cat >"$T/manifest"
	curl -sf -X PUT -H "Content-Type: $(jq -r '.mediaType // "application/vnd.oci.image.manifest.v1+json"' "$T/manifest")" \
		--data-binary "@$T/manifest" "$REGISTRY/v2/lab/$1/manifests/$2"
}
