#!/usr/bin/env bats
# shellcheck disable=SC2016 # what is in single quotes is for the shell in the job
source "$BATS_TEST_DIRNAME/helpers.bash"

@test "config gives binds and variables, also as Windows saves it" {
	mkdir "$T/shared"
	echo hello >"$T/shared/file"
	printf '\xef\xbb\xbf{\r\n"binds": ["%s:/shared:ro", "/absent"],\r\n"env": {"SITE": "x"}\r\n}\r\n' \
		"$T/shared" >"$BERTH_CONFIG"
	prints 'hello x' berth run "$BASE" sh -c 'echo $(cat /shared/file) $SITE'
	prints "$BERTH_CONFIG" planned '.environment[] | select(.name == "SITE").origin' "$BASE" true
}

@test "the user's config is found in the home" {
	mkdir -p ~/.config/berth
	echo '{"env": {"MINE": "yes"}}' >~/.config/berth/berth.json
	prints yes env -u BERTH_CONFIG berth run "$BASE" sh -c 'echo $MINE'
}

@test "a mistake in config is named" {
	configure '"bind": []'
	refused "unknown key 'bind'; did you mean 'binds'" berth run "$BASE" true
	configure '"cache_limit": 5'
	refused 'cache_limit: expected a string' berth run "$BASE" true
	printf '{\n"env": {},\n}' >"$BERTH_CONFIG"
	refused 'berth.json: not valid JSON at line 3' berth run "$BASE" true
}

@test "a mistake is reported with its file and line" {
	printf '{\r\n"env": {"cache": "a: \\" [", "B": 2},\r\n"Cache":\r\n"relative"}' >"$BERTH_CONFIG"
	refused "$BERTH_CONFIG, line 4: Cache: 'relative' is not an absolute path" berth run "$BASE" true
	printf '{\n"binds": [\n"/a",\n"/b:/c:readonly"]}' >"$BERTH_CONFIG"
	refused "$BERTH_CONFIG, line 4: binds: *neither ro nor rw" berth run "$BASE" true
	printf '{\n\n"memory": "4G"}' >"$BERTH_CONFIG"
	refused "line 3: unknown key 'memory'; did you mean 'default_memory'" berth image list
	configure '"scheduler": "sge"'
	refused "line 1: scheduler: 'sge' is none of slurm" berth dataset list
}

@test "an alias stands for an image in every command" {
	configure "\"aliases\": {\"lab\": \"$APP\"}"
	prints 'from the second layer' berth run lab cat /opt/app/data
	berth pull -q -o lab.sif lab
	run -0 berth image inspect lab
	says "$APP"
}

@test "default limits hold outside a scheduler, and flags replace them" {
	configure '"default_memory": "50mb", "default_cpus": 1, "default_time": "1s", "default_grace": "5s"'
	local limits='.limits | [.memory_bytes, .cpus, .time_seconds, .grace_seconds] | map(.origin) | join(" ")'
	prints 'default_memory default_cpus default_time default_grace' planned "$limits" "$BASE" true
	prints '--memory --cpus --time --grace' planned "$limits" --memory 1G --cpus 1 --time 1h --grace 1s "$BASE" true
	SLURM_JOB_ID=1 prints null planned .limits.time_seconds "$BASE" true
	run -124 berth run "$BASE" sleep 60
	says 'from default_time' 'allow more with --time'
	run -137 berth run --time 1m "${HOSTLIKE[@]}" sh -c "$(hog 200)"
	says 'the limit from default_memory'
}

@test "every key is in the manual" {
	configure '"zzzzzz": 1'
	run -125 berth image list
	local key keys=${output#*the keys are }
	for key in ${keys//,/}; do grep -cF "\`$key\`" "$BATS_TEST_DIRNAME/../../man/berth.json.5.md"; done
}
