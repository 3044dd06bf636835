#!/usr/bin/env bats
# Building from requirements.txt and environment.yml, with the real pip and micromamba.
# shellcheck disable=SC2016 # what is in single quotes is for another shell
source "$BATS_TEST_DIRNAME/helpers.bash"

# Debian's Python, which has no plain "python" and is marked by PEP 668. The USER is not root.
PYTHON=oci:$BATS_FILE_TMPDIR/oci:python

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	"$HERE/python-root.sh" python.tar
	cp -r "$FIXTURES/oci" .
	umoci raw add-layer --image oci:base --tag python python.tar
	umoci config --image oci:python --config.user 1000 --config.env PATH=/usr/local/bin:/usr/bin:/bin
}

package() {
	python3 "$HERE/python_packages.py" "$@"
}

versions() { # IMAGE MODULE...
	berth run -q "$1" python -c 'import sys; print(*(__import__(m).VERSION for m in sys.argv[1:]))' "${@:2}"
}

need_micromamba() {
	need micromamba test -n "$MICROMAMBA"
	mkdir "$T/bin"
	ln -s "$MICROMAMBA" "$T/bin"
	PATH=$T/bin:$PATH
}

@test "requirements.txt gives a plain python the packages, and leaves nothing else in the image" {
	package wheel wheels first 1 second
	package wheel wheels second 1
	package wheel wheels second 2
	package wheel 'more wheels' third 3
	package project source fourth 4
	mkdir lists
	printf -- '-c pins.txt\nfirst\n' >lists/base.txt
	echo 'second<2' >lists/pins.txt
	printf -- '--no-index --find-links wheels\n-r lists/base.txt\n./more wheels/third-3-py3-none-any.whl\n-e ./source\n' >requirements.txt
	run -0 berth build -o lab.sif --from "$PYTHON" requirements.txt
	says '-e ./source is installed as a copy'
	prints '1 1 3 4' versions lab.sif first second third fourth
	[[ ! -e source/left-by-the-build ]]
	run -1 grep -E ' /(run/packages|root/.|tmp/.|dev/pipes)|\.whl$|/pip/.*pyc$' <(contents_of lab.sif | grep -v /usr/lib/)
}

@test "pip runs again only if the list or a file that it names has changed" {
	package wheel wheels first 1
	printf -- '--no-index\n-f wheels\nfirst\n' >requirements.txt
	run -0 berth build -t lab --from "$PYTHON" requirements.txt
	says 'Successfully installed first-1'
	echo 'print(1)' >train.py
	printf -- '--no-index\r\n-f wheels # ours\r\nfirst\r\n' | iconv -t UTF-16 >requirements.txt
	run -0 berth build -t lab --from "$PYTHON" requirements.txt
	never_says 'Successfully installed'
	package wheel wheels first 2
	berth build -q -t lab --from "$PYTHON" requirements.txt
	prints 2 versions lab first
}

@test "--env names pip's index, which the image does not keep" {
	local port
	package wheel index/first first 1
	port=$(free_port)
	start python3 -m http.server -b 127.0.0.1 -d index "$port" &>/dev/null
	await curl -so /dev/null "http://127.0.0.1:$port"
	mkdir project
	echo first >project/requirements.txt
	berth build -q -t lab --env "PIP_INDEX_URL=http://127.0.0.1:$port" --from "$PYTHON" project/requirements.txt
	prints 1 versions lab first
	run -1 berth run -q lab sh -c 'env | grep PIP_'
}

@test "a build from requirements.txt says what is missing" {
	printf -- '--no-index\nfirst\n' >requirements.txt
	run ! berth build -t lab --from "$BASE" requirements.txt
	says 'the image has no python'
	printf 'FROM %s\nUSER 0\nRUN rm -r /usr/lib/python3/dist-packages/pip /usr/lib/python3*/ensurepip* || true\n' "$PYTHON" >Dockerfile
	berth build -q -t without-pip .
	run ! berth build -t lab --from without-pip requirements.txt
	says '/usr/bin/python3 has no pip'
	run ! berth build -t lab --from "$PYTHON" requirements.txt
	says 'No matching distribution found for first'
	echo '-f /nowhere/wheels' >>requirements.txt
	run ! berth build -t lab --from "$PYTHON" requirements.txt
	says '/nowhere/wheels is not in the image'
	echo './other.whl' >>requirements.txt
	refused 'requirements.txt, line 4: other.whl is not in' berth build -t lab --from "$PYTHON" requirements.txt
}

write_environment() {
	package channel channel first 1
	package wheel wheels second 2
	cat >environment.yml <<-'END'
		name: lab
		channels: [./channel, nodefaults]
		dependencies:
		  - first >=1
		  - pip:
		    - --no-index --find-links wheels
		    - second
		variables:
		  GREETING: two words
	END
}

@test "environment.yml is installed by the host's micromamba, which stays out of the image" {
	need_micromamba
	write_environment
	berth build -q -o lab.sif --from "$PYTHON" environment.yml
	prints '1 2' versions lab.sif first second
	prints '/opt/environment/bin/python two words' berth run -q lab.sif sh -c 'echo $(command -v python) $GREETING'
	run -1 grep -E 'micromamba|/run/packages|\.tar\.bz2|/\.cache' <(contents_of lab.sif)
	run ! berth build -t lab --from "$BASE" environment.yml
	says "the host's micromamba does not run in the image"
}

@test "the image's own micromamba is used, and adds to an environment that is there" {
	need micromamba test -n "$MICROMAMBA"
	write_environment
	run ! berth build -t lab --from "$PYTHON" environment.yml
	says 'the image has no conda, mamba or micromamba, and the host has no micromamba'
	cp "$MICROMAMBA" .
	printf 'FROM %s\nCOPY micromamba /usr/local/bin/\n' "$PYTHON" >Dockerfile
	berth build -q -t with-micromamba .
	berth build -q -t lab --from with-micromamba environment.yml
	package channel other third 3
	printf 'channels: [./other, ./channel, nodefaults]\ndependencies: [third]\n' >more.yaml
	berth build -q -t more --from lab more.yaml
	prints '1 2 3' versions more first second third
}
