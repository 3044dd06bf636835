#!/usr/bin/env bats
# All that an image's author has set or put in place reaches the job, by every route.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

image() { # NAME CONFIG LAYER...
	layout "$T/$1" --config "$2" "$FIXTURES/root.tar" "${@:3}"
}

script_layer() { # PATH LINE...
	install -D -m 755 <(printf '%s\n' '#!/bin/sh' "${@:2}") "$T/layer/$1"
	tar -C "$T/layer" -cf "$T/layer.tar" .
}

@test "a layout, a SIF, the library, an unpacked SIF and a saved one give the same job" {
	need_fuse
	local route job='echo $PWD $(cat data); tr "\0" "\n" </proc/$$/environ | grep -E "^(PATH|a.b)=" | sort | xargs'
	image app "$(jq -n --arg job "$job" '{WorkingDir: "/app", User: "u", Shell: ["/bin/ash"], OnBuild: ["RUN x"],
		Env: ["PATH=/app:/bin", "a.b=c"], Cmd: ["sh", "-c", $job]}')" f:app/data:found
	berth pull -q -o app.sif "$T/app"
	berth run -q --save saved.sif app.sif true
	BERTH_CACHE=$T/other berth pull -q "$T/app"
	for route in "$T/app" app.sif saved.sif "--unpack app.sif" "$(berth image inspect --json "$T/app" | jq -r '.digest[:19]')"; do
		rm -rf "$BERTH_CACHE"
		# shellcheck disable=SC2086 # a route may be two words
		prints $'/app found\nPATH=/app:/bin a.b=c' berth run -q $route
		prints '["/app","u",["/bin/ash"],["RUN x"]]' jq -c '.config | [.WorkingDir, .User, .Shell, .OnBuild]' \
			<(berth image inspect --json "${route#* }")
	done
	run -0 berth image inspect app.sif
	says WorkingDir=/app
	refused 'no stored image has a digest that starts so' berth run sha256:0123456789ab true
}

@test "Apptainer's SIF keeps its working directory" {
	need_apptainer
	image app '{"WorkingDir": "/app", "Cmd": ["cat", "data"]}' f:app/data:found
	apptainer build app.sif "oci:$T/app"
	prints found berth run app.sif
}

@test "a typed command and an empty WorkingDir start in the working directory, and --pwd chooses" {
	image full '{"WorkingDir": "/app", "Cmd": ["pwd"]}' f:app/data
	image empty '{"WorkingDir": "/data", "Cmd": ["pwd"]}' d:data
	prints "$PWD" berth run -q "$T/full" pwd
	prints "$PWD" berth run -q "$T/empty"
	prints "$PWD" berth run -q --pwd . "$T/full"
	echo 'echo $PWD $(ls)' >job.sh
	prints '/app data' berth run -q --pwd /app "$T/full" job.sh
	refused 'enter /absent, from --pwd' berth run --pwd /absent "$T/full" pwd
}

@test "a 127 names --use-entrypoint, which runs job scripts with their cures, and a shell" {
	script_layer opt/env/tool 'echo ran "$@"'
	script_layer entry 'export PATH=/opt/env:$PATH' 'exec "$@"'
	image conda '{"Entrypoint": ["/entry"], "Cmd": ["sh"]}' "$T/layer.tar"
	printf 'tool "$1"\r\n' | tee job.sh >~/far.sh
	for command in tool job.sh; do
		run -127 berth run "$T/conda" $command
		says '/entry, was not run' --use-entrypoint
	done
	for command in tool job.sh ~/far.sh; do prints 'ran x' berth run --use-entrypoint "$T/conda" "$command" x; done
	run -0 berth shell --use-entrypoint "$T/conda" <<<tool
	says ran
	run -127 berth run --use-entrypoint "$T/conda" absent
	never_says 'was not run'
}

@test "BASH_ENV and HOME from the image's scripts arrive" {
	need_fuse
	printf 'Bootstrap: oci\nFrom: %s\n%%environment\nexport BASH_ENV=/opt/activate HOME=/opt/app\n. /etc/os-release\n' "$APP" >tool.def
	berth build -q tool.sif tool.def
	prints "/opt/activate $HOME" berth run tool.sif sh -c 'echo $BASH_ENV $HOME'
	prints '/opt/activate /opt/app' "$PREFIX/libexec/berth/compat/apptainer" exec tool.sif sh -c 'echo $BASH_ENV $HOME'
}

@test "the image's /tmp, /datasets and its user's home lie beneath the job's own files" {
	local options
	mkdir -p "$BERTH_DATASETS/site" mine
	touch mine/own
	image full '{"User": "1000"}' 'f:etc/passwd,f:tmp/tool/rc:tmp ,f:datasets/genome/file:data ,f:home/app/.rc:rc ,f:home/app/.local/lib/package:pip' \
		"$(echo 'app:x:1000:1000::/home/app:/bin/sh' | install -D /dev/stdin "$T/layer/etc/passwd"; tar -C "$T/layer" -cf "$T/layer.tar" etc; echo "$T/layer.tar")"
	for options in -q --read-only; do
		prints 'tmp data rc pip' berth run -q $options "$T/full" cat /tmp/tool/rc /datasets/genome/file ~/.rc ~/.local/lib/package
	done
	prints 'genome site' berth run "$T/full" sh -c 'echo $(ls /datasets); echo x | tee /tmp/tool/rc /tmp/new >/dev/null'
	run -0 berth run "$T/full" sh -c 'echo new >~/result'
	equal "$(cd berth-kept-*; find . -type f)" ".$HOME/result"
	prints 'genome mine site own' berth run -b mine:/datasets/mine "$T/full" sh -c 'echo $(ls /datasets; ls /datasets/mine)'
	prints genome berth run --no-mount /datasets "$T/full" ls /datasets
	refused '--no-mount /tmp' berth run --no-mount /tmp "$T/full" true
}

@test "root's dot files are in the home, and count as the job's only when it changes them" {
	image root '{}' 'f:root/.bashrc:one,f:root/notes:two'
	prints onetwo berth run -q "$T/root" sh -c 'cat ~/.bashrc ~/notes'
	prints '' ls
	berth run -q "$T/root" sh -c 'echo more >>~/notes'
	prints twomore cat berth-kept-*/"$HOME"/notes
}

@test "the image's model cache and the user's are both there, and new files reach the real home" {
	image models '{}' f:root/.cache/torch/baked:image
	install -D /dev/null ~/.cache/torch/mine
	prints 'baked mine' berth run -q "$T/models" sh -c 'echo $(ls ~/.cache/torch); echo 1 >~/.cache/torch/new'
	prints $'mine\nnew' ls ~/.cache/torch
}

@test "a failure names the bind that covers the image's files" {
	mkdir empty
	run -1 berth run -b empty:/opt/app "$APP" cat /opt/app/data
	says 'covered files that the image has in /opt/app'
	prints '' berth run -b empty:/opt/app "$APP" true
	image root '{}' f:root/.tool/settings
	cd
	run -1 berth run "$T/root" sh -c 'cat ~/.tool/settings'
	says "covered files that the image has in its user's home"
}

@test "a pull converts again what an earlier release stored without its config, and its cache goes" {
	need_fuse
	image app '{"WorkingDir": "/app", "Cmd": ["pwd"]}' f:app/data
	berth pull -q "$T/app"
	local record=(~/.local/share/berth/images/*.json)
	jq 'del(.config)' "${record[0]}" >old
	mv old "${record[0]}"
	berth pull -q "$T/app"
	prints /app jq -r .config.WorkingDir "${record[0]}"
	berth run -q "$BASE" true
	mv "$BERTH_CACHE"/v{3,1}-g"$(id -g)"
	berth run -q "$APP" true
	equal "$(files_in "$BERTH_CACHE"/v1-*/{trees,layers})" 0
}

@test "what the image's command writes to its WorkingDir is kept, wherever that is" {
	local directory
	for directory in usr/src/app tmp/app; do
		image "${directory//\//-}" '{"WorkingDir": "/'$directory'", "Cmd": ["cp", "input", "output"]}' "f:$directory/input:result"
		berth run -q "$T/${directory//\//-}"
		prints result cat berth-kept-*/$directory/output
	done
	for directory in '' / /tmp /root; do
		rm -rf "$T/plain"
		image plain '{"WorkingDir": "'$directory'", "Cmd": ["pwd"]}' f:tmp/leftover,f:root/.bashrc
		prints "$PWD" berth run -q "$T/plain"
	done
}
