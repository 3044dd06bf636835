#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

NODE_NAME=$(hostname -s)

open_shell() { # SHELL_ARGUMENT...
	in_terminal "berth shell $*; echo left with \$?"
	shows '\[.* on .*\] /'
}

@test "bash has a prompt with the image and the node, line editing, and a terminal with a name and a size" {
	open_shell "${HOSTLIKE[@]}"
	shows "^\[hostlike on $NODE_NAME\] $PWD\\$"
	keys 'cho $((6 * 7)) $0' C-a e Enter
	shows '^42 bash'
	answers tty '^/dev/console'
	tmux -S "$T/tmux" resize-window -x 123 -y 45
	answers 'stty size' '^45 123'
	answers 'exit 3' 'left with 3'
	screen_lacks 'berth:'
}

@test "history survives, even when the shell is stopped from outside" {
	open_shell --name "shell$$" "${HOSTLIKE[@]}"
	answers 'echo $((1000 + 1))' '^1001'
	await grep -qs 1000 ~/.local/state/berth/history
	berth stop "shell$$"
	shows 'left with 129'
	keys "clear; berth shell ${HOSTLIKE[*]}" Enter
	await screen_lacks '^1001'
	shows '^\[hostlike on'
	keys Up Enter && shows '^1001'
}

@test "job control works, and Ctrl-C and Ctrl-Z do not harm a mounted image" {
	need_fuse
	open_shell "$FIXTURES/root.squashfs"
	answers 'sh -c "echo begun; exec sleep 600"' '^begun'
	keys C-z
	shows Stopped
	# Apart, as BusyBox's jobs now and then prints nothing straight after bg.
	answers bg '^\[1\] sh -c'
	answers jobs Running
	answers 'clear; fg' '^sh -c'
	keys C-c
	keys C-c C-z
	answers 'cat /etc/os-release' NAME=busybox
	answers exit 'left with 0'
}

@test "tmux, vim, less and gdb work" {
	open_shell "${HOSTLIKE[@]}"
	answers 'TERM=xterm vim.tiny -u NONE note' '"note"'
	keys i typed Escape
	await screen_has ^typed
	keys :wq Enter
	await grep -qs typed note
	answers 'clear; seq 500 | less' '^:'
	keys G
	shows '^500'
	keys q
	answers 'clear; gdb -q -ex "run 6'$$'" sleep' 'Starting program'
	await pgrep -u "$UID" -xf "/usr/bin/sleep 6$$"
	keys C-c
	shows 'received signal SIGINT'
	answers kill 'y or n'
	answers y killed
	keys quit Enter
	answers 'clear; env -u TMUX tmux -f /dev/null' '0:(ba)?sh'
	answers 'tty; touch "$(echo in)side"' '^/dev/pts/' && await test -e inside
}

@test "on leaving, the user is told what they are about to lose, and can keep it" {
	open_shell "$BASE"
	answers 'echo work >/etc/result; exit' 'press k'
	shows 'about to lose 1 file .*: /etc/result'
	keys k
	shows 'left with 0'
	equal "$(cat berth-kept-*/etc/result)" work
	answers "clear; berth shell $BASE; echo again" '^\[oci'
	answers 'touch /etc/other; exit' 'press k'
	keys Enter
	shows '^again'
	shows 'lost 1 file'
}

@test "without a terminal it reads commands; an image without a shell, or with a hostile name, is no trouble" {
	prints piped berth shell "$BASE" <<<'echo piped'
	layout bare f:etc/nothing
	run -127 berth shell bare
	says 'the image has no shell'
	cp -r "$FIXTURES/oci" '$(touch pwned)`touch pwned`'
	in_terminal 'berth shell "$(echo ./*pwned*):base"'
	shows 'touch_pwned.* on '
	[[ ! -e pwned ]]
}

@test "X11 programs reach a display that asks for a cookie, by its socket and as SSH forwards it" {
	cat >check <<-END
		xauth -q add :7 . $(mcookie) 2>/dev/null
		Xvfb -auth ~/.Xauthority -nolisten local -listen tcp :7 2>/dev/null &
		trap 'kill \$!' EXIT
		export DISPLAY=:7
		until xdpyinfo &>/dev/null; do sleep 0.1; done
		echo xdpyinfo | berth shell ${HOSTLIKE[*]} | grep 'name of display'
		DISPLAY=127.0.0.1:7 berth run ${HOSTLIKE[*]} xdpyinfo | grep 'name of display'
		berth run -e XAUTHORITY=/absent ${HOSTLIKE[*]} xdpyinfo 2>&1 | grep -i authorization
	END
	run -0 on_own_network 'mount -t tmpfs tmpfs /tmp; mkdir -m 1777 /tmp/.X11-unix' timeout 60 bash -e check
	says ':7*127.0.0.1:7'
}

@test "git reaches the SSH agent and signs with a key that the job cannot see" {
	mkdir ~/.ssh
	ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/key
	printf '[user]\nname = A\nemail = a@example.org\nsigningkey = key::%s\n[gpg]\nformat = ssh\n' "$(<~/.ssh/key.pub)" >~/.gitconfig
	export SSH_AUTH_SOCK=$T/agent
	start ssh-agent -D -a "$SSH_AUTH_SOCK" >/dev/null
	await ssh-add -q ~/.ssh/key
	run -0 berth shell "${HOSTLIKE[@]}" <<<'test ! -e ~/.ssh/key && git init -q && git commit -qS --allow-empty -m x && git cat-file commit HEAD'
	says 'BEGIN SSH SIGNATURE'
	run -2 berth run "${HOSTLIKE[@]}" ssh-add -l
	run -0 berth run -e SSH_AUTH_SOCK "${HOSTLIKE[@]}" ssh-add -l
}

@test "exec gives a shell a terminal of the job's own, which follows the window" {
	detach --unshare pid "${HOSTLIKE[@]}" sleep 600
	in_terminal "berth exec $ID; echo left with \$?"
	shows "^\[hostlike on $NODE_NAME\]"
	answers tty '^/dev/pts/0'
	tmux -S "$T/tmux" resize-window -x 123 -y 45
	answers 'until [ "$(stty size)" = "45 123" ]; do sleep 0.1; done; echo re$0' '^rebash'
	answers 'sh -c "echo begun; exec sleep 600"' '^begun'
	keys C-z
	shows Stopped
	berth stop --grace 1s "$ID"
	shows 'has ended, and with it'
	answers 'stty -a | grep -o " icanon"' '^ icanon'
}

@test "completion in bash and zsh offers commands, options, jobs, datasets and images" {
	mkdir -p "$BERTH_DATASETS/weather"
	touch image.sif
	configure '"aliases": {"lab:torch": "x"}'
	detach --name "trainer$$" "$BASE" sleep 600
	completes() { keys C-u "$1" Tab && shows "$2"; }
	in_terminal "source $PREFIX/share/bash-completion/completions/berth"
	local shell
	for shell in bash zsh; do
		completes 'berth doc' 'berth doctor'
		completes 'berth dataset pub' 'berth dataset publish'
		completes 'berth run --clean' 'run --clean-env'
		completes 'berth shell --dataset wea' 'dataset weather'
		completes 'berth run --gpus all lab:t' 'all lab:torch'
		completes 'berth run ima' 'run image.sif'
		completes "berth exec trainer${$%?}" "exec trainer$$"
		[[ $shell == zsh ]] && break
		keys C-u 'zsh -f' Enter
		answers "fpath+=($PREFIX/share/zsh/site-functions); autoload compinit; compinit -uD; clear; echo \$((6 * 7))" '^42'
	done
}

@test "a command that is killed does not leave the terminal raw" {
	in_terminal "berth run --time 1s --grace 0s $BASE sh -c 'stty raw -echo; sleep 600'; stty -a | grep -o '. icanon'"
	shows '^. icanon'
}
