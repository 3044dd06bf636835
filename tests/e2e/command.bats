#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "arguments arrive byte for byte, and the entrypoint is ignored" {
	prints '["a"][$HOME][][--help]' berth run "$BASE" printf '[%s]' '"a"' '$HOME' '' --help
	prints plain berth run "$APP" echo plain
}

@test "with no command the image's own runs; --use-entrypoint hands it the words" {
	prints 'default command' berth run "$BASE"
	prints '[one $two]' berth run "$APP"
	prints '[-x][a b]' berth run --use-entrypoint "$APP" -x 'a b'
	refused 'has no command of its own' berth run "$FIXTURES/root.tar"
}

@test "a name is looked up on the image's PATH, then in the working directory" {
	echo 'echo mine' | tee hostname >job.sh
	prints "$(hostname)" berth run "$BASE" hostname
	prints mine berth run "$BASE" job.sh
}

@test "a script runs however it was saved; it is left as it was, and \$0 is true" {
	local body='if true; then\n\techo "$0" "$1" >result\nfi\n' text before
	for text in "#!/bin/sh\n$body" "$body" "#!/usr/bin/env sh\n$body" "\n#!/bin/sh -e\n$body" \
		"#!/bin/sh\r\n${body//\\n/\\r\\n}" "\xef\xbb\xbf#!/bin/sh\n$body" "\xef\xbb\xbf${body//\\n/\\r\\n}" \
		"#!/bin/sh\n${body//\\n/\\r\\n}"; do
		for mode in 644 755; do
			rm -f result
			printf %b "$text" >job.sh
			chmod $mode job.sh
			before=$(stat -c '%a %y' job.sh && cksum job.sh)
			prints '' berth run "$BASE" ./job.sh 'an argument'
			equal "$(<result)" './job.sh an argument'
			equal "$(stat -c '%a %y' job.sh && cksum job.sh)" "$before"
		done
	done
}

@test "a Unix script keeps the CRs that it means" {
	printf '#!/bin/sh\n# a request\nod -An -c <<END\nGET\r\nEND\n' >job.sh
	run -0 berth run "$BASE" job.sh
	says '\\r'
}

@test "a Python script without #! is known by its name" {
	printf 'import sys\r\nprint(sys.argv)\r\n' >job.py
	prints "['./job.py', 'x']" berth run "${HOSTLIKE[@]}" job.py x
}

@test "a script elsewhere on the host runs, and nothing beside it shows" {
	mkdir "$T/scripts" out
	touch "$T/scripts/private"
	printf 'echo "$0" $(ls %s)\r\n' "$T/scripts" >"$T/scripts/job.sh"
	ln -s "$T/scripts/job.sh" linked.sh
	prints "$T/scripts/job.sh job.sh" berth run "$BASE" "$T/scripts/job.sh"
	prints '../scripts/job.sh job.sh' berth run "$BASE" ../scripts/job.sh
	prints './linked.sh job.sh' berth run "$BASE" linked.sh
	prints "$T/scripts/job.sh job.sh" berth run -w out "$BASE" ../scripts/job.sh
}

@test "a missing command or interpreter is named, with status 127" {
	run -127 berth run "$BASE" nonesuch
	says 'nonesuch: command not found'
	run -127 berth run "$BASE" /usr/bin/ldd
	says '/usr/bin/ldd: no such file'
	printf '#!/opt/conda/bin/sh\n' >job.sh
	run -127 berth run "$BASE" job.sh
	says 'interpreter /opt/conda/bin/sh is not in the image' 'make the first line #!/bin/sh'
	printf '#!/usr/bin/env python3\n' >job.sh
	chmod +x job.sh
	run -127 berth run "$BASE" job.sh
	says 'interpreter python3 is not in the image'
}

@test "a missing loader and another architecture are named" {
	cp /usr/bin/true dynamic
	run -127 berth run "$BASE" ./dynamic
	says 'its loader /lib*ld-linux* is not in the image'
	cp /bin/busybox foreign
	printf '\x15\x00' | dd of=foreign bs=1 seek=18 conv=notrunc status=none
	run -126 berth run "$BASE" ./foreign
	says 'another architecture, ppc64'
}

@test "what cannot be run gives 126 and the reason" {
	head -c 100 /dev/zero >program
	run -126 berth run "$BASE" ./program
	says 'chmod +x'
	run -126 berth run "$BASE" /etc
	says 'it is a directory'
	echo 'echo x' | iconv -t UTF-16 >job.sh
	run -126 berth run "$BASE" job.sh
	says 'saved as UTF-16'
}

@test "a failed job is told which --bind it lacked" {
	mkdir "$T/input" "$T/output" "$T/linked"
	touch "$T/input/data"
	ln -s "$T/linked" link
	run -1 berth run "$BASE" cp "$T/input/data" "$T/output/new"
	says "add --bind $T/input/data" "add --bind $T/output" "the link link leads to; add --bind $T/linked"
	prints '' berth run -q "$BASE" true "$T/input/data"
	rm link
	run -1 berth run -b "$T/input" "$BASE" false "$T/input/data" /etc/passwd /absent/path
	equal "$output" ''
}

@test "a FIFO that the command names is the job's to open first" {
	mkfifo pipe
	seq 100000 >pipe &
	run -0 timeout 20 berth run "$BASE" cat ./pipe
	equal "${#lines[@]}" 100000
}

@test "Docker's -p is told that ports need no publishing" {
	refused "-p*the host's network" berth run -p 8888:8888 "$BASE"
	never_says pid
}
