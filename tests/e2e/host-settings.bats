#!/usr/bin/env bats
# What of the host's variables, locale, time zone and account reaches a job.
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

shown() { # NAME... -- RUN_ARGUMENT...
	local names=()
	while [[ $1 != -- ]]; do
		names+=("\${$1-unset}")
		shift
	done
	berth run "${@:2}" sh -c "echo \"${names[*]}\""
}

@test "a variable goes only if its name and its value both point at the host's software" {
	FC=2 ENV=prod CC=GB LD_R2=0.8 CONDANAME=x MODULES_N=3 DATA_DIR=/apps/data \
		prints '2 prod GB 0.8 x 3 /apps/data' shown FC ENV CC LD_R2 CONDANAME MODULES_N DATA_DIR -- "$BASE"
	FC=ifort ENV=/apps/rc CC=/apps/cc PROJ_LIB=/apps/proj GDAL_DATA=/apps/gdal I_MPI_PMI_LIBRARY=/usr/lib64/libpmi.so \
		prints 'unset unset unset unset unset unset' shown FC ENV CC PROJ_LIB GDAL_DATA I_MPI_PMI_LIBRARY -- "$BASE"
	PATH=$PATH:/apps/tool/1/bin TOOL_HOME=/apps/tool/1 CFLAGS=-I/apps/tool/1/include OUT_DIR=/apps/tool/1/runs \
		prints 'unset unset /apps/tool/1/runs' shown TOOL_HOME CFLAGS OUT_DIR -- "$BASE"
	mkdir "$T/apps"
	PROJ_LIB=$T/apps PYTHONPATH=$T/apps:$PWD/src:lib:$PWD/.venv/lib \
		prints "$T/apps $PWD/src:lib" shown PROJ_LIB PYTHONPATH -- -b "$T/apps" "$BASE"
}

@test "licences, tickets and model caches that variables name are shown, and a site can add to those" {
	mkdir "$T/site"
	echo ok | tee "$T/site"/{licence,ticket,own,other} >/dev/null
	export FS_LICENSE=$T/site/licence LM_LICENSE_FILE=27000@server:$T/site/other KRB5CCNAME=FILE:$T/site/ticket \
		HF_HOME=$T/site/models OUR_KEY=$T/site/own
	local job="echo \$(ls $T/site); mkdir -p \$HF_HOME/hub 2>/dev/null; ! (echo x >\$FS_LICENSE) 2>/dev/null"
	prints 'licence models other ticket' berth run -q "$BASE" sh -c "$job"
	[[ -d $T/site/models/hub ]]
	configure '"path_variables": {"OUR_*": "RO", "KRB5CCNAME": "no"}'
	prints 'licence models own' berth run -q --unset-env 'LM_*' "$BASE" sh -c "$job"
	run -1 berth run -q --clean-env "$BASE" ls "$T/site"
	configure '"path_variables": {"X": "yes"}'
	refused "X: 'yes' is none of ro, rw and no" berth run "$BASE" true
}

@test "extra_home_paths adds to the defaults, and a config has \${USER} but no \$USERNAME" {
	install -D /dev/null ~/.cache/huggingface/token
	touch ~/.netrc
	mkdir "$T/$(id -un)-\$USERNAME" "$T/a:b"
	configure '"extra_home_paths": [".netrc"], "binds": ["'"$T"'/${USER}-$USERNAME:/one", "'"$T"'/a\\:b:/c\\:d:ro"]'
	berth run "$BASE" ls ~/.netrc ~/.cache/huggingface/token /one /c:d
}

@test "only what a launcher set outranks the image and --clean-env" {
	layout mpi --config '{"Env": ["OMPI_HOME=/opt/ompi", "OMPI_MCA_btl=image"]}' "$FIXTURES/root.tar"
	export OMPI_HOME=/apps/ompi OMPI_CC=gcc OMPI_MCA_btl=host OMPI_MCA_pml=host
	prints '/opt/ompi unset image host' shown OMPI_{HOME,CC,MCA_btl,MCA_pml} -- -q mpi
	prints '/opt/ompi unset image unset' shown OMPI_{HOME,CC,MCA_btl,MCA_pml} -- --clean-env mpi
	PMIX_RANK=0 prints '/opt/ompi unset host host 0' shown OMPI_{HOME,CC,MCA_btl,MCA_pml} PMIX_RANK -- --clean-env mpi
}

@test "--unset-env takes patterns, beats the scheduler and the image, and gives way to --env" {
	SLURM_A=1 SLURM_B=2 prints 'unset 2 unset' shown SLURM_{A,B} FROM_IMAGE -- --unset-env 'SLURM_*' --unset-env FROM_IMAGE -e SLURM_B "$BASE"
	refused 'no name or pattern' berth run --unset-env A,B "$BASE" true
	cp -a "$FIXTURES/root" root
	install -D <(echo 'export LATE=$(echo 1)') root/.singularity.d/env/90-environment.sh
	prints 1 shown LATE -- ./root
	prints unset shown LATE -- --unset-env LATE ./root
}

@test "the image's own mpirun starts its ranks in a batch job" {
	run -0 on_own_network 'mount --bind /bin/false /usr/bin/srun' env SLURM_JOB{,_}ID=5 SLURM_{,JOB_}NODELIST=node01 \
		SLURM_JOB_END_TIME=$(($(date +%s) + 999)) SLURM_{TASKS_PER_NODE,JOB_CPUS_PER_NODE}=3 SLURM_CPUS_ON_NODE=1 \
		berth run -b /etc/openmpi "${HOSTLIKE[@]}" mpirun --bind-to none echo rank
	equal "$output" $'rank\nrank\nrank'
}

@test "a locale that the image lacks becomes one that it has, from a directory or an archive" {
	mkdir -p root/usr/lib/locale archived/usr/lib/locale
	cp -a "$FIXTURES/root"/* root
	cp -a "$FIXTURES/root"/* archived
	cp -r /usr/lib/locale/C.utf8 root/usr/lib/locale
	cp -r /usr/lib/locale/C.utf8 en_US.utf8
	localedef --prefix archived --add-to-archive en_US.utf8
	export LANG=en_US.UTF-8 LC_TIME=nb_NO.utf8 LC_CTYPE=UTF-8 LC_PAPER=de_DE.ISO-8859-1
	prints 'C.UTF-8 C.UTF-8 C.UTF-8 C' shown LANG LC_{TIME,CTYPE,PAPER} -- ./root
	prints 'en_US.UTF-8 en_US.UTF-8 en_US.UTF-8 C' shown LANG LC_{TIME,CTYPE,PAPER} -- ./archived
	prints xx_XX.UTF-8 shown LANG -- -e LANG=xx_XX.UTF-8 ./root
	unset LC_TIME LC_CTYPE LC_PAPER
	LANG=zz_ZZ.UTF-8 prints 1 berth run "${HOSTLIKE[@]}" perl -e 'use I18N::Langinfo qw(langinfo CODESET); print langinfo(CODESET) eq "UTF-8"'
}

@test "the zone's file, link and name agree with the host's, and TZ works, without tzdata" {
	local job='echo $(date -d @1780000000 +%z) $(cat /etc/timezone) $(readlink /etc/localtime)'
	mkdir "$T/etc"
	cp /etc/{passwd,group} "$T/etc"
	ln -s ../usr/share/zoneinfo/Europe/Helsinki "$T/etc/localtime"
	prints '+0300 Europe/Helsinki /usr/share/zoneinfo/Europe/Helsinki' on_host "mount --bind $T/etc /etc" berth run "$BASE" sh -c "$job"
	TZ=Asia/Tokyo prints +0900 berth run "$BASE" date -d @1780000000 +%z
	cp --remove-destination /usr/share/zoneinfo/Asia/Tokyo "$T/etc/localtime"
	echo Etc/UTC >"$T/etc/timezone"
	prints +0900 on_host "mount --bind $T/etc /etc" berth run "$BASE" sh -c "$job"
}

@test "the directories that are made for a zone's file are as writable as the image's" {
	TZ=Asia/Tokyo run -0 berth run -q "$BASE" sh -c 'cd /usr/share/zoneinfo && touch Asia/x x ../x ../../x'
}

@test "the user's account has the host's full name, and its shell if the image has that" {
	local shell
	for shell in ash:ash zsh:sh; do
		echo "ada:x:$(id -u):$(id -g):Ada Lovelace,,,:$HOME:/bin/${shell%:*}" >"$T/passwd"
		prints "ada:x:$(id -u):$(id -g):Ada Lovelace,,,:$HOME:/bin/${shell#*:}" \
			on_host "mount --bind $T/passwd /etc/passwd" berth run "$BASE" grep ^ada /etc/passwd
	done
}

@test "started in the home, the job gets none of the user's packages, unless --home asks for them" {
	cd
	mkdir -p .julia/environments/v1 .gem/ruby/3
	echo R_LIBS_USER=~/R >.Renviron
	local job='echo ${PYTHONNOUSERSITE-} ${R_LIBS_USER-} ${R_ENVIRON_USER-} $(ls .julia/environments; ls .gem/ruby)'
	prints '1 /nonexistent /dev/null' berth run "$BASE" sh -c "$job"
	prints 'v1 3' berth run --home "$BASE" sh -c "$job"
}
