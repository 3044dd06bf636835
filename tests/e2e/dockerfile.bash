# For the tests that build Dockerfiles.
# shellcheck disable=SC2154 # bats sets output

# Each argument is a line. The base is the small image with busybox.
dockerfile() { # LINE...
	mkdir -p context
	printf '%s\n' "FROM $BASE" "$@" >context/Dockerfile
}

build() { # [OPTION...]
	berth build -t lab "$@" context
}

in_lab() { # SCRIPT
	berth run -q --no-keep lab sh -c "$1"
}

# Builds, and checks which steps ran. Each of them prints "ran NAME".
runs() { # NAMES [OPTION...]
	run -0 build "${@:2}"
	equal "$(sed -n 's/^ran //p' <<<"$output" | sort | xargs)" "$1"
}

without_fuse() { # COMMAND...
	on_host "touch $T/no-fuse; chmod 0 $T/no-fuse; mount --bind $T/no-fuse /dev/fuse" "$@"
}
