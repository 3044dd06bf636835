#!/usr/bin/env bats
# Jupyter, Open OnDemand and Lmod.
# shellcheck disable=SC2016 # what is in single quotes is for another shell
source "$BATS_TEST_DIRNAME/helpers.bash"

LMOD='source /usr/share/lmod/lmod/init/bash; module use ~/modulefiles'

@test "the host's Jupyter executes a notebook on a kernel in an image, and can interrupt it" {
	berth kernel -e WHERE=inside lab "${HOSTLIKE[@]}"
	mkdir ../notebooks
	cd ../notebooks
	jq -n '{nbformat: 4, nbformat_minor: 4, metadata: {}, cells: [{cell_type: "code", metadata: {}, outputs: [], execution_count: null,
		source: "import os; print(os.environ[\"WHERE\"], os.path.exists(\"/etc/hostname\"), os.listdir())"}]}' >book.ipynb
	# By default Jupyter sends TERM if the kernel takes 2.5 seconds to end, as it may on a busy host.
	run -0 jupyter nbconvert --execute --inplace --ExecutePreprocessor.kernel_name=lab --KernelManager.shutdown_wait_time=120 book.ipynb
	never_says berth:
	prints "inside False ['book.ipynb']" jq -j '.cells[0].outputs[0].text[]' book.ipynb
	run -0 --separate-stderr python3 "$HERE/interrupt_kernel.py" lab
	equal "$output" $'KeyboardInterrupt\n42'
}

@test "the Open OnDemand app starts a notebook server in an image, which takes only its form's login" {
	configure '"binds": ["/usr:/usr:ro", "/etc/alternatives::ro", "/etc/ld.so.cache::ro"]'
	cp -a "$FIXTURES/hostlike" "$T/it's \$(touch pwned)"
	touch mine.ipynb
	run -0 --separate-stderr on_own_network : timeout 120 "$HERE/portal.sh" "$PREFIX/share/berth/ondemand" "$T/it's \$(touch pwned)"
	equal "$output" $'without a login: 403\nmine.ipynb'
}

@test "after module load a plain python3 runs in the image, from any directory and from scripts" {
	mkdir data
	echo bound >data/file
	run -0 berth module -b data:/data -e 'WHERE=it'\''s "$inside"' pytorch/2.1 "${HOSTLIKE[@]}"
	says "wrote $HOME/modulefiles/pytorch/2.1.lua, with python3" 'module load pytorch'
	printf '#!/usr/bin/env python3\nimport os, sys; print(os.environ["WHERE"], open("/data/file").read().strip(), sys.argv[1:])\n' >"$T/script.py"
	chmod +x "$T/script.py"
	mkdir ../other
	cd ../other
	prints "it's \"\$inside\" bound ['a b', '']" bash -ec "$LMOD; module load pytorch; $T/script.py 'a b' ''"
	run -3 bash -ec "$LMOD; module load pytorch; env sh -c 'python3 -c \"exit(3)\"'"
	prints /usr/bin/python3 bash -ec "$LMOD; module load pytorch; module unload pytorch; command -v python3"
}

@test "a module of a registry's image works offline, and writing it again replaces its programs" {
	start_stand_in
	local top=$T/odd\"\]\]\\é
	berth module -q -o "$top" tools "$REGISTRY/ok:app" cat /bin/echo
	berth module -q -o "$top" tools "$REGISTRY/ok:app" cat
	kill "$SERVER"
	prints cat ls "$top/tools/.berth-latest"
	ln -s "$top" ~/modulefiles
	BERTH_LIBRARY=/absent prints 'from the second layer' bash -ec "$LMOD; module load tools; cat /opt/app/data"
}

@test "a module or a kernel that could not work, or would replace the user's own, is refused" {
	refused 'no plain name' berth module ../x "$BASE" sh
	refused 'absent: command not found' berth module tools "$BASE" absent
	refused 'name its programs' berth module tools "$BASE"
	refused 'python3: command not found' berth kernel lab "$BASE"
	refused 'does not name {connection_file}' berth kernel lab "$BASE" sh
	refused 'has no ipykernel' berth kernel -b "$T/cache:/usr/lib/python3/dist-packages:ro" lab "${HOSTLIKE[@]}"
	prints '' find ~ -type f
	mkdir -p ~/modulefiles/tools
	echo mine >~/modulefiles/tools/latest.lua
	refused 'berth did not write it' berth module tools "$BASE" sh
	equal "$(cat ~/modulefiles/tools/*)" mine
}
