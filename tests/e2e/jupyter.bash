# What the tests of Jupyter servers share.
# shellcheck disable=SC2034 # the tests use the variables
source "$BATS_TEST_DIRNAME/../e2e/helpers.bash"

# Sets $IMAGE to the options for an image with Debian's Jupyter. Like many, it turns the token off.
jupyter_image() {
	cp -a "$FIXTURES/hostlike" "$T/jupyter"
	mkdir "$T/jupyter/etc/jupyter"
	echo 'c.NotebookApp.token = c.ServerApp.token = ""' >"$T/jupyter/etc/jupyter/jupyter_notebook_config.py"
	IMAGE=("${HOSTLIKE[@]:0:6}" "$T/jupyter")
}

# Waits for the address in a file, and sets $PORT and $TOKEN.
read_address() { # FILE
	await grep -qsE '^    http://.*token=[0-9a-f]{48}' "$1" || { cat "$1" "$T/errors" && return 1; }
	read -r PORT TOKEN < <(sed -nE 's|^    http://127.0.0.1:([0-9]+)/\?token=([0-9a-f]+).*|\1 \2|p' "$1")
}

# The address goes through standard input, so that ps does not show it.
http_status() { # URL
	curl -s -o /dev/null -w '%{http_code}' --noproxy '*' --config - <<<"url = \"$1\""
}

takes_only_the_token() { # HOST:PORT
	equal "$(http_status "http://$1/api/contents")" 403
	equal "$(http_status "http://$1/api/contents?token=$TOKEN")" 200
	# Jupyter logs the addresses of these two.
	equal "$(http_status "http://$1/?token=$TOKEN")" 302
	equal "$(http_status "http://$1/absent?token=$TOKEN")" 404
	[[ $(ps -e -ww -o args) != *"$TOKEN"* ]]
}
