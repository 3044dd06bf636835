#!/usr/bin/env bats
# berth sign and berth image verify --key, against the real Apptainer and the real cosign.
# shellcheck disable=SC2016 # what is in single quotes is for another shell
source "$BATS_TEST_DIRNAME/signing.bash"

lacks_signature() { # PATTERN KEY IMAGE
	run -125 berth image verify --key "$2" "$3"
	says "NO VALID SIGNATURE: $1"
}

# Adds the signature in FILE to the SIF's first group.
add_signature() { # SIF FILE
	apptainer sif add --datatype 5 --signhash 1 --signentity "$(printf %040d 0)" --groupid 0 --link $((0xf0000001)) "$@"
}

@test "each side verifies what the other signed, with every kind of key, in either side's SIF" {
	need_apptainer
	local key file
	make_key ed
	make_key rsa rsa rsa_keygen_bits:2048
	make_key p256 ec ec_paramgen_curve:P-256
	make_key p521 ec ec_paramgen_curve:P-521
	berth pull -q -o ours.sif "$APP"
	APPTAINER_TMPDIR=$T apptainer build theirs.sif "$FIXTURES/root"
	for key in ed:ours ed:theirs rsa:ours p256:theirs p521:ours; do
		file=${key#*:}.sif key=${key%:*}
		cp "$file" a.sif
		cp "$file" b.sif
		berth sign -q --key "$key.pem" a.sif
		apptainer verify --key "$key.pub" a.sif
		apptainer sign --key "$key.pem" b.sif
		run -0 berth image verify --key "$key.pub" a.sif b.sif
		says "a.sif: ok: *signed with $key.pub" "b.sif: ok: *signed with $key.pub"
	done
	prints NAME=busybox apptainer exec a.sif cat /etc/os-release
	prints NAME=busybox berth run b.sif cat /etc/os-release
}

@test "a changed byte, a wrong key, another image's signature and an added object are each named" {
	need_apptainer
	make_key lab
	make_key other
	signed_sif good.sif lab
	lacks_signature 'its signature was not made with other.pub' other.pub good.sif
	prints "$PWD/good.sif true lab.pub" bash -c "berth image verify --json --key other.pub --key lab.pub good.sif | jq -r '.[] | \"\(.path) \(.whole) \(.signed_with)\"'"
	berth pull -q -o base.sif "$BASE"
	lacks_signature 'it is not signed' lab.pub base.sif
	apptainer sif dump 4 good.sif >signature
	add_signature base.sif signature
	lacks_signature 'its signature is for another image' lab.pub base.sif
	cp good.sif added.sif
	apptainer sif add --datatype 7 --groupid 1 added.sif lab.pub
	lacks_signature 'its signature does not cover all' lab.pub added.sif
	cp good.sif loose.sif
	apptainer sif add --datatype 7 --groupid 0 loose.sif lab.pub
	lacks_signature 'its object 5 is in no group' lab.pub loose.sif
	cp good.sif second.sif
	apptainer sif add --datatype 7 --groupid 2 second.sif lab.pub
	lacks_signature 'its signature does not cover all' lab.pub second.sif
	berth sign -q --key lab.pem second.sif
	apptainer verify --key lab.pub second.sif
	berth image verify --key lab.pub second.sif

	# The offsets are in the launch line, the id, a descriptor, the root, the checksum and the signature.
	local offset size
	size=$(stat -c %s good.sif)
	for offset in 5 50 $((4096 + 585 + 100)) 500000 $((size - $(wc -c <signature) - 9)) $((size - 50)) $((size - 500)); do
		cp good.sif bad.sif
		flip_byte bad.sif "$offset"
		run -255 "$COMPAT/apptainer" verify --key lab.pub bad.sif
		run -125 berth image verify --key lab.pub bad.sif
	done
	cp good.sif bad.sif
	flip_byte bad.sif 500000
	run -255 "$COMPAT/apptainer" verify --key lab.pub bad.sif
	says 'it was changed after it was signed'
}

@test "PGP is refused by name, as a signature and as a key" {
	need_apptainer
	make_key lab
	berth pull -q -o app.sif "$APP"
	apptainer key newpair --name test --email test@localhost --comment test --password '' --bit-length 2048 --push=false
	apptainer sign app.sif
	lacks_signature 'it has a PGP signature' lab.pub app.sif
	echo 0 | apptainer key export --armor pgp.asc
	refused 'it is a PGP key' berth image verify --key pgp.asc app.sif
	refused 'does not support PGP or keyless' berth sign app.sif
	run -255 "$COMPAT/apptainer" sign app.sif
	says 'would use PGP'
	run -0 berth sign --key lab.pem app.sif
	says 'other signatures too'
	berth image verify --key lab.pub app.sif
}

@test "signing is no damage, in a file or in the library, and whoever signs" {
	need_apptainer
	local file
	make_key lab
	make_key other
	APPTAINER_TMPDIR=$T apptainer build theirs.sif "$FIXTURES/root"
	berth pull -q -o ours.sif "$APP"
	berth image tag -q theirs.sif theirs
	berth image tag -q ours.sif ours
	berth image tag -q "$BASE" converted
	mkdir context
	for file in theirs converted; do
		printf 'FROM %s\nCOPY Dockerfile /\n' $file >context/Dockerfile
		berth build -q -t "on-$file" context
	done
	for file in theirs ours converted; do
		file=$(berth image inspect --json $file | jq -r '.stored[] | select(.place == "library").path')
		berth sign -q --key lab.pem "$file"
		apptainer sign --key other.pem "$file"
	done
	berth image verify
	berth image verify --key lab.pub theirs ours converted
	berth run --unpack theirs true
	berth run on-theirs true
	berth run on-converted true
	berth image export -q theirs copy.sif
	berth image verify --key other.pub copy.sif
	flip_byte "$(berth image inspect --json theirs | jq -r '.stored[] | select(.place == "library").path')" 500000
	run -125 berth image verify theirs
	says DAMAGED
}

@test "a job goes on reading an image that is signed under it" {
	need_fuse
	make_key lab
	berth pull -q -o app.sif "$APP"
	mkfifo go
	start berth run app.sif sh -c 'touch ready; read -r _ <go; cat /opt/app/data >seen'
	await test -e ready
	berth sign -q --key lab.pem app.sif
	echo >go
	finish
	equal "$status $(<seen)" '0 from the second layer'
}

@test "signing twice changes nothing, and a signing that cannot finish leaves the file as it was" {
	make_key lab
	berth pull -q -o app.sif "$APP"
	cp app.sif before.sif
	refused 'the file is as it was' prlimit --fsize=$(($(stat -c %s app.sif) + 100)) berth sign --key lab.pem app.sif
	refused 'another signing is using it' python3 -c 'import fcntl, subprocess, sys
file = open("app.sif"); fcntl.lockf(file, fcntl.LOCK_SH); sys.exit(subprocess.call(sys.argv[1:]))' berth sign --key lab.pem app.sif
	chmod a-w app.sif
	refused 'sign a copy of your own' berth sign --key lab.pem app.sif
	cmp app.sif before.sif
	chmod u+w app.sif
	prints 1 bash -c 'berth sign -q --json --key lab.pem app.sif | jq .added'
	cp app.sif once.sif
	run -0 berth sign --key lab.pem app.sif
	says 'already signed'
	cmp app.sif once.sif
	flip_byte before.sif 500000
	refused 'it is corrupt' berth sign --key lab.pem before.sif
	refused 'signs only SIF files' berth sign --key lab.pem "$APP"
	refused 'use cosign sign' berth sign --key lab.pem lab/app:1
	cp "$FIXTURES/root.squashfs" .
	refused 'not a whole SIF' berth sign --key lab.pem root.squashfs
	lacks_signature 'only a SIF' lab.pub root.squashfs
	lacks_signature 'only a SIF' lab.pub "$APP"
}

@test "keys as users have them work, and others are refused with the cause" {
	make_key lab ec ec_paramgen_curve:P-256
	berth pull -q -o app.sif "$APP"
	openssl pkey -in lab.pem -aes256 -passout pass:s3cret -out locked.pem
	refused 'set BERTH_KEY_PASSPHRASE' berth sign --key locked.pem app.sif </dev/null
	BERTH_KEY_PASSPHRASE=wrong refused 'passphrase is wrong' berth sign --key locked.pem app.sif
	in_terminal 'berth sign --key locked.pem app.sif'
	shows passphrase:
	answers s3cret 'signed .*app.sif'
	screen_lacks s3cret
	printf '\xef\xbb\xbf\r\n%s\n' "$(sed 's/$/\r/' lab.pub)" >windows.pub
	berth image verify --key windows.pub app.sif
	openssl ec -in lab.pem 2>/dev/null | berth sign -q --key /dev/stdin app.sif
	refused 'it is a private key' berth image verify --key locked.pem app.sif
	refused 'it is a public key' berth sign --key lab.pub app.sif
	refused 'absent.pub: No such file' berth image verify --key absent.pub app.sif
	refused 'larger than the limit' berth image verify --key app.sif app.sif
	head -n 2 lab.pub >cut.pub
	refused 'it is damaged' berth image verify --key cut.pub app.sif
	cat lab.pub lab.pub >two.pub
	refused 'more than one key' berth image verify --key two.pub app.sif
	openssl req -x509 -key lab.pem -subj /CN=lab -out lab.crt
	refused 'it is a certificate' berth image verify --key lab.crt app.sif
	make_key weak rsa rsa_keygen_bits:1024
	refused 'only 1024 bits' berth sign --key weak.pem app.sif
	make_key exchange x25519
	refused 'none of Ed25519' berth image verify --key exchange.pub app.sif
}

@test "cosign's signatures verify in both of its formats, on a manifest, an index or a SIF" {
	local image
	start_signed_registry
	make_key other ec ec_paramgen_curve:P-256
	for image in bundle tag bundle-index tag-index member sif; do
		run -0 berth image verify --key other.pub --key cosign.pub "$REGISTRY/lab/$image:1"
		says 'ok: *signed with cosign.pub'
	done
	for image in bundle tag; do
		lacks_signature 'its signature was not made with other.pub' other.pub "$REGISTRY/lab/$image:1"
		lacks_signature 'it is not signed' cosign.pub "$REGISTRY/lab/$image:unsigned"
	done
	lacks_signature 'it is not signed' cosign.pub "$REGISTRY/lab/attested:1"
	run berth image verify --key ed25519.pub "$REGISTRY/lab/ed25519:1"
	if pkg-config --atleast-version=3.2 libcrypto; then says 'signed with ed25519.pub'; else says 'needs OpenSSL 3.2'; fi
	run -125 berth image verify --platform linux/s390x --key cosign.pub "$REGISTRY/lab/member:1"
	berth pull -q "$REGISTRY/lab/bundle-index:1"
	run -0 berth image verify --key cosign.pub
	says 'it matches its SHA-256, and it is signed with cosign.pub'
	refused "cosign's own private key" berth sign --key "$SIGNED/cosign.key" "$SIGNED/app.sif"
	stop_registry
	run -125 berth image verify --key cosign.pub "$REGISTRY/lab/bundle-index:1"
	says 'SIGNATURE NOT CHECKED: look for its signature' 'verify where there is a network'
	never_says 'do not use'
}

@test "a cosign signature that is moved to another image, or is keyless, is refused by name" {
	start_signed_registry
	local signed unsigned
	signed=$(digest_of tag:1 | tr : -) unsigned=$(digest_of tag:unsigned | tr : -)
	manifest_at tag "$signed.sig" | put_manifest tag "$unsigned.sig"
	lacks_signature 'its signature is for another image' cosign.pub "$REGISTRY/lab/tag:unsigned"
	manifest_at bundle "$signed" | put_manifest bundle "$unsigned"
	lacks_signature 'its signature is for another image' cosign.pub "$REGISTRY/lab/bundle:unsigned"

	# A keyless signature is one by an unknown key, with that key's certificate.
	make_key other
	manifest_at tag "$signed.sig" |
		jq --arg text "$(openssl req -x509 -key other.pem -subj /CN=someone)" '.layers[0].annotations["dev.sigstore.cosign/certificate"] = $text' |
		put_manifest tag "$signed.sig"
	lacks_signature 'it has a keyless signature' other.pub "$REGISTRY/lab/tag:1"
}

@test "a registry's own list of referrers is read, and a mirror that lacks a signature stays in use" {
	start_signed_registry
	start python3 "$HERE/referrers_proxy.py" "$REGISTRY" "$T/port"
	await test -s "$T/port"
	berth image verify --key cosign.pub "127.0.0.1:$(<"$T/port")/lab/bundle:1"
	configure "\"mirrors\": {\"127.0.0.1:1\": \"$REGISTRY\"}"
	run -0 berth image verify --key cosign.pub lab/bundle:1
	never_says 'passed over'
}

@test "signing again after a change replaces the key's stale signature, and no other" {
	need_apptainer
	need_fuse
	make_key lab
	make_key other
	berth pull -q -o app.sif "$BASE"
	berth overlay create -q --size 64M --sparse app.sif
	berth sign -q --key lab.pem app.sif
	berth run -q --writable app.sif touch /added
	run -0 berth sign --key lab.pem app.sif
	says 'had changed since this key last signed it'
	never_says 'other signatures'
	apptainer verify --key lab.pub app.sif
	prints '' sh -c 'berth sign -q --key other.pem app.sif 2>&1'
	berth run -q --writable app.sif touch /more
	berth sign -q --key lab.pem app.sif
	equal "$(apptainer sif list app.sif | grep -c Signature)" 2
	berth image verify --key lab.pub app.sif
	run -125 berth image verify --key other.pub app.sif
	says 'changed after it was signed'
}

@test "verify fails if it has no image to check, and Apptainer's takes no URL" {
	make_key lab
	refused 'no image is stored' berth image verify --key lab.pub
	run -255 "$COMPAT/apptainer" verify --key lab.pub docker://127.0.0.1:1/app
	says 'takes a SIF file*berth image verify'
}
