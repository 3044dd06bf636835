#!/usr/bin/env bats
# berth login and logout, also under Apptainer's names.
source "$BATS_TEST_DIRNAME/helpers.bash"

COMPAT=$PREFIX/libexec/berth/compat

log_in() { # ARGUMENT...
	berth login -u alice --password-stdin "$@" <<<"${PASSWORD:-s3cret-pw}"
}

start_private_registry() {
	start_registry with a password
	export SSL_CERT_FILE=$T/ca
	FILE=$HOME/.config/containers/auth.json
}

@test "a login is checked, stored for the user alone, used by berth and skopeo, and removed again" {
	start_private_registry
	umask 0
	refused "run berth login $REGISTRY" berth pull "$REGISTRY/lab/app:1"
	PASSWORD=wrong refused 'password is wrong; nothing was stored' log_in "$REGISTRY"
	[[ ! -e $FILE ]]
	PASSWORD=$'s3cret-pw\r' run -0 log_in "https://$REGISTRY/v2/"
	never_says s3cret
	prints $'700\n600' stat -c %a "${FILE%/*}" "$FILE"
	berth pull -q "$REGISTRY/lab/app:1"
	XDG_RUNTIME_DIR=$T skopeo inspect "docker://$REGISTRY/lab/app:1"
	berth logout -q "docker://$REGISTRY"
	refused 'wants a login' berth pull "$REGISTRY/lab/app:1"
	log_in -q "$REGISTRY/v2/"
	berth logout -q "$REGISTRY"
	refused 'has no login' berth logout "$REGISTRY"
	refused 'no user name was given' berth login --password-stdin "$REGISTRY" <<<s3cret-pw
	in_terminal "berth login $REGISTRY"
	shows 'User name:'
	answers alice 'Password or token:'
	answers s3cret-pw 'is stored in'
	screen_lacks s3cret
}

@test "the rest of the login file stays, a link stays a link, and a damaged file is left alone" {
	start_private_registry
	echo "{\"psFormat\": \"é\", \"auths\": {\"other.invalid\": {\"auth\": \"YTpi\"}, \"https://$REGISTRY/v1/\": {\"auth\": \"YTpi\"}}}" >real.json
	ln -s real.json link.json
	log_in -q --authfile link.json "$REGISTRY"
	prints "[\"é\",[\"$REGISTRY\",\"other.invalid\"]]" jq -c '[.psFormat, (.auths | keys)]' real.json
	prints 'symbolic link 777 regular file 600 ' stat --printf '%F %a ' link.json real.json
	REGISTRY_AUTH_FILE=link.json berth logout -q "$REGISTRY"
	prints '{"other.invalid":{"auth":"YTpi"}}' jq -c .auths real.json
	for text in '{"auths": {' '[]' '{"auths": 1}'; do
		echo "$text" >bad.json
		refused 'correct it, or move it away' log_in --authfile bad.json "$REGISTRY"
		equal "$(<bad.json)" "$text"
	done
	refused 'is not a registry' log_in alice
	refused 'is not a registry' log_in "$REGISTRY/lab/app:1"
	refused 'without a user' log_in "alice:s3cret@$REGISTRY"
	never_says s3cret
	refused 'holds no password' berth login -u alice --password-stdin "$REGISTRY" </dev/null
	refused 'with --password-stdin' berth login -u alice "$REGISTRY" </dev/null
	refused 'use --password-stdin' berth login -u alice --password x "$REGISTRY"
}

@test "an older login that would win is named, and so is one that remains" {
	start_private_registry
	export XDG_RUNTIME_DIR=$T/run
	mkdir -p "$T/run/containers"
	echo "{\"auths\": {\"$REGISTRY\": {\"auth\": \"YTpi\"}}}" >"$T/run/containers/auth.json"
	refused "berth logout --authfile $T/run/containers/auth.json $REGISTRY" log_in "$REGISTRY"
	run -0 berth logout -q "$REGISTRY"
	says "$T/run/containers/auth.json has one"
}

@test "a token service checks the password, and a login can be for one prefix" {
	start_stand_in
	PASSWORD=wrong refused 'password is wrong' log_in "$REGISTRY"
	BERTH_REGISTRY_USER=alice BERTH_REGISTRY_PASSWORD=s3cret-pw berth login -q "$REGISTRY/private"
	berth pull -q "$REGISTRY/private:app"
	refused 'wants a login' berth pull "$REGISTRY/private-401:app"
}

@test "each side of Apptainer's registry login uses what the other stored" {
	need_apptainer
	start_private_registry
	berth pull -q -o app.sif "$APP"
	"$COMPAT/apptainer" -q registry login -u alice -p s3cret-pw "oras://$REGISTRY"
	prints 600 stat -c %a ~/.apptainer/docker-config.json
	apptainer push app.sif "oras://$REGISTRY/lab/sif:1"
	"$COMPAT/apptainer" -q remote logout "oras://$REGISTRY"
	run -255 apptainer push app.sif "oras://$REGISTRY/lab/sif:2"
	apptainer registry login -u alice --password-stdin "docker://$REGISTRY" <<<s3cret-pw
	berth pull -q "oras://$REGISTRY/lab/sif:1"
	run -255 "$COMPAT/apptainer" registry login -u alice -p wrong "docker://$REGISTRY"
	run -255 "$COMPAT/apptainer" remote login SylabsCloud
	says 'not supported by berth'
}

@test "-p points to --password-stdin, and the password is not repeated" {
	refused --password-stdin berth login -u ada -p s3cret 127.0.0.1:1
	refused --password-stdin berth login -u ada -ps3cret 127.0.0.1:1
	never_says s3cret
}
