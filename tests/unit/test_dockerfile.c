/* Unit tests for the translation of Dockerfiles into recipes. */
#include "tests/unit/unit.h"

#include "images/index/platform.h"
#include "launcher/recipes/dockerfile.h"
#include "runtime/base/text.h"

struct example {
	const char *text, *wanted;
};

static struct words bases_read;

static int read_base(struct base_reader *self __attribute__((unused)), const char *image,
		     const json_t **config, struct error *err)
{
	static const struct example bases[] = {
		{ "base", "{\"Env\": [\"PATH=/bin\"]}" },
		{ "app", "{\"Env\": [\"PATH=/bin\", \"PORT=80\", \"MODE=600\"], \"Cmd\": [\"c\"], "
			 "\"User\": \"u\", \"WorkingDir\": \"/w/\", \"Labels\": null, "
			 "\"Shell\": [\"bash\", \"-c\"]}" },
		{ "triggers", "{\"OnBuild\": [\"copy a /a\", \"RUN <<E\\nb\\nE\"]}" },
		{ "bad-trigger", "{\"OnBuild\": [\"FROM x\"]}" },
		{ "two-in-one", "{\"OnBuild\": [\"RUN a\\nRUN b\"]}" },
	};

	list_add(&bases_read, image);
	array_each (base, bases)
		if (equal(image, base->text))
			return (*config = json_parse_text(base->wanted, err)) ? 0 : -1;
	return fail(err, "no image %s", image);
}

static struct base_reader base_reader = { read_base };

static void add_field(struct words *fields, const char *name, const char *value)
{
	if (value && *value)
		list_add(fields, format("%s=%s", name, value));
}

static const char *describe_mount(const struct step_mount *mount)
{
	static const char *const kinds[] = { "bind", "cache", "tmpfs", "secret", "ssh" };
	struct words fields = words_of(kinds[mount->kind]);

	words_add(&fields, mount->target, mount->source, mount->id, mount->variable,
		  mount->from_stage ? format("from %zu", mount->from_stage) : NULL,
		  mount->mode ? format("%o", mount->mode) : NULL, mount->is_writable ? "rw" : NULL,
		  mount->is_required ? "required" : NULL);
	return format("(%s)", text_join(&fields, " "));
}

static const char *describe_step(const struct build_step *step)
{
	static const char *const kinds[] = { "config", "mkdir", "copy", "run" };
	struct words fields = words_of(step->is_add ? "add" : kinds[step->kind]);

	list_each (word, &step->command)
		list_add(&fields, format("[%s]", *word));
	words_append(&fields, &step->sources);
	list_each (file, &step->files)
		list_add(&fields, format("<%s %o %s>", file->name, file->mode, file->text));
	list_each (mount, &step->mounts)
		list_add(&fields, describe_mount(mount));
	add_field(&fields, "without", text_join(&step->exclusions, ","));
	words_add(&fields, step->keeps_parents ? "parents" : NULL);
	add_field(&fields, "to", step->destination);
	add_field(&fields, "from", step->from_stage ? format("%zu", step->from_stage) : NULL);
	add_field(&fields, "owner", step->owner);
	add_field(&fields, "mode", step->mode);
	add_field(&fields, "checksum", step->checksum);
	add_field(&fields, "in", step->directory);
	add_field(&fields, "as", step->user);
	add_field(&fields, "env", text_join(&step->variables, ","));
	return text_join(&fields, " ");
}

/* Returns the whole recipe on one line, with ' for the quotes of JSON, or else the error. */
static const char *describe(struct recipe_inputs inputs)
{
	struct words parts = { 0 };
	struct recipe recipe;
	struct error err;

	inputs.path = "F";
	inputs.platform = "linux/riscv64/v2";
	if (dockerfile_read(&inputs, &recipe, &err) < 0)
		return format("error: %s", err.text);
	list_each (stage, &recipe) {
		char config[4096] = "";

		list_add(&parts, stage->base ? format("FROM %s", stage->base)
					     : format("FROM %zu", stage->base_stage));
		list_each (step, &stage->steps)
			list_add(&parts, describe_step(step));
		json_dumpb(stage->config, config, sizeof config - 1, JSON_COMPACT | JSON_SORT_KEYS);
		words_add(&parts, text_replace(config, "\"", "'"), stage->author);
	}
	return text_join(&parts, "; ");
}

static const char *built(const char *text)
{
	return describe((struct recipe_inputs){ .text = text, .bases = &base_reader });
}

static void check_holds(const char *text, const char *got, const char *wanted)
{
	CHECK(strstr(got, wanted) && !after(got, "error") == !after(wanted, "error"),
	      "%.200s\ngave:   %.2000s\nwanted: %s", text, got, wanted);
}

/* The text follows "FROM base" unless it has a FROM of its own. */
static const char *whole(const char *text)
{
	return strstr(text, "FROM ") ? text : format("FROM base\n%s", text);
}

static void check_examples(const struct example *examples, size_t count)
{
	for (const struct example *example = examples; example < examples + count; example++)
		check_holds(example->text, built(whole(example->text)), example->wanted);
}

TEST(lines_are_joined_and_comments_dropped)
{
	static const struct example examples[] = {
		{ "RUN a\\\nb", "[ab]" },
		{ "RUN a \\ \t\n  b", "[a   b]" },
		{ "RUN a \\\n # c \\\n\n b", "[a  b]" },
		{ "RUN a # b", "[a # b]" },
		{ "RUN a \\", "[a]" },
		{ "RUN a\\\\\nRUN b", "[a\\\\] in" },
		{ "\t rUn\ta  b ", "[a  b]" },
		{ "# RUN a \\\nRUN b", "base; run [/bin/sh] [-c] [b]" },
		{ "RUN a \\\r\n b\r\n", "[a  b]" },
		{ "\\\nRUN a", "[a]" },
		{ "# syntax=x/y:1\n#escape = \\\nFROM base", "FROM base" },
		{ "# note\n# escape=`\nFROM base", "FROM base" },
	};

	check_examples(examples, COUNT(examples));
}

TEST(only_a_json_array_of_strings_is_exec_form)
{
	static const struct example examples[] = {
		{ "RUN [ \"a\", \"$b \\u00e9\" ]", "run [a] [$b é] in" },
		{ "RUN ['a']", "[/bin/sh] [-c] [['a']]" },
		{ "RUN [ -f a ] && b", "[-c] [[ -f a ] && b]" },
		{ "RUN [\"a\",]", "[-c] [[\"a\",]]" },
		{ "SHELL [\"bash\", \"-ec\"]\nRUN a\nCMD b", "run [bash] [-ec] [a]" },
		{ "SHELL [\"bash\", \"-ec\"]\nCMD b $c", "'Cmd':['bash','-ec','b $c']" },
	};

	check_examples(examples, COUNT(examples));
}

TEST(heredocs_become_scripts_and_files)
{
	static const struct example examples[] = {

		{ "RUN <<E\na $b \\\n# c\n\nE", "[-c] [a $b \\\n# c\n\n] in" },
		{ "RUN <<-E\n\ta\n\tE", "[-c] [a\n]" },
		{ "RUN << 'E'\na\n E\nE", "[a\n E\n]" },
		{ "RUN <<E\n#!/bin/x\nE", "[-c] [/dev/pipes/E] <E 755 #!/bin/x\n>" },
		{ "RUN cat <<A 3<<-B >f\na\nA\n\tb\n\tB", "[cat <<A 3<<-B >f\na\nA\n\tb\nB]" },
		{ "RUN echo '<<E' \"a <<E\" \\<<E <<<E $((1 << 2))", "$((1 << 2))]" },
		{ "RUN [\"a\", \"<<E\"]", "run [a] [<<E]" },
		{ "CMD a <<E", "'a <<E'" },
		{ "COPY <<E /f\n'$PATH' \\$b\nE", "copy <E 644 '/bin' $b\n> to=/f" },
		{ "COPY --chmod=700 a <<\"E\" <<F /d/\n$PATH\nE\nF",
		  "copy a <E 700 $PATH\n> <F 700 > to=/d/" },
	};

	check_examples(examples, COUNT(examples));
}

TEST(variables_are_expanded_as_docker_does)
{
	static const struct example words[] = {
		{ "$A", "a" },
		{ "${A}b$Ab", "ab" },
		{ "${U:-w}${E:-x}${A:-y}", "wxa" },
		{ "${U-w}${E-x}", "w" },
		{ "${U:+w}${E:+x}${A:+y}", "y" },
		{ "${U+w}${E+x}", "x" },
		{ "${U:-${V:-$A}}", "a" },
		{ "${A:?}${E?}", "a" },
		{ "'$A'\"$A\"\\$A", "$Aa$A" },
		{ "\"\\a\\$\\\\\"", "\\a$\\" },
		{ "a\\ b", "a b" },
		{ "$1a$@$.$", "a$.$" },
		{ "${U:-'}'}", "}" },
		{ "$Q", "'$A'" },
	};

	array_each (word, words) {
		const char *text =
			format("FROM base\nENV A=a E= Q=\"'\\$A'\"\nENV R=%s\nRUN x", word->text);

		check_holds(text, built(text), format(",R=%s;", word->wanted));
	}
}

TEST(env_and_arg_have_their_scopes)
{
	static const struct example examples[] = {

		{ "ENV A=1\nENV A=2 B=$A", "['PATH=/bin','A=2','B=1']" },
		{ "ENV K a  \"b\" c=d", "'K=a  b c=d'" },
		{ "FROM scratch", "['PATH=/usr/local/sbin:" },
		{ "ARG A=1 B=${A}2 C\nRUN x", "env=PATH=/bin,A=1,B=12; {'Env':['PATH=/bin']}" },
		{ "ARG A=1\nFROM base\nRUN x", "env=PATH=/bin;" },
		{ "ARG A=1\nFROM base\nARG A\nRUN x", "env=PATH=/bin,A=1;" },
		{ "ARG A=ba\nARG B=${A}se\nFROM $B", "FROM base" },
		{ "ARG A=1\nENV A=2\nRUN x", "A=2; {'Env':['PATH=/bin','A=2']" },
		{ "ENV A=2\nARG A=1\nRUN x", "A=1; {'Env':['PATH=/bin','A=2']" },
		{ "FROM base AS a\nARG A=1\nFROM a\nRUN x", "env=PATH=/bin,A=1;" },
		{ "FROM base AS a\nARG A=1\nFROM base\nCOPY --from=a $A/ /", "copy / to=/" },
		{ "RUN x\nARG TARGETARCH TARGETVARIANT\nRUN y",
		  "env=PATH=/bin; config; run [/bin/sh] [-c] [y] in=/ "
		  "env=PATH=/bin,TARGETARCH=riscv64,TARGETVARIANT=v2;" },
		{ "FROM --platform=$TARGETPLATFORM base", "FROM base" },
	};

	check_examples(examples, COUNT(examples));
}

TEST(build_arguments_reach_only_declared_names)
{
	const char *text = "ARG I=app\nFROM $I\nARG A=1 no_proxy BUILDPLATFORM\nRUN x";
	struct recipe_inputs inputs = { .text = text, .bases = &base_reader };

	words_add(&inputs.arguments, "I=base", "A=$b 'c", "http_proxy=p", "no_proxy=n");
	check_holds(
		text, describe(inputs),
		format("env=PATH=/bin,A=$b 'c,no_proxy=n,BUILDPLATFORM=%s;", platform_of_host()));
}

TEST(the_config_is_inherited_and_changed)
{
	static const struct example examples[] = {

		{ "FROM app\nRUN x", "run [bash] [-c] [x] in=/w as=u" },
		{ "FROM app\nWORKDIR ../a/\nWORKDIR b", "mkdir to=/a owner=u; mkdir to=/a/b" },
		{ "FROM app\nWORKDIR /", "app; config; {" },
		{ "FROM app\nENTRYPOINT [\"e\"]", "config; {'Entrypoint':['e']" },
		{ "FROM app\nCMD [\"d\"]\nENTRYPOINT e",
		  "{'Cmd':['d'],'Entrypoint':['bash','-c','e']" },
		{ "FROM app\nCMD []", "config; {'Env'" },
		{ "FROM app\nLABEL a=1 \"b c\"=$PORT\nLABEL a 2", "'Labels':{'a':'2','b c':'80'}" },
		{ "LABEL a=\xe9\nMAINTAINER \xe9 $A", "{'a':'\\\\xe9'}}; \\xe9 $A" },
		{ "ARG P=\"1 2/UDP\"\nEXPOSE $P 8-9 80:3",
		  "{'1/tcp':{},'2/udp':{},'3/tcp':{},'8/tcp':{},'9/tcp':{}}" },
		{ "VOLUME /a /b\nVOLUME [\"/c d\"]", "'Volumes':{'/a':{},'/b':{},'/c d':{}}" },
		{ "STOPSIGNAL SIGRTMIN+3\nUSER a:b", "'StopSignal':'SIGRTMIN+3','User':'a:b'" },
		{ "HEALTHCHECK --interval=1m30s --timeout=.5s --retries=2 cmd a $b",
		  "{'Interval':90000000000,'Retries':2,'Test':['CMD-SHELL','a $b'],"
		  "'Timeout':500000000}" },
		{ "HEALTHCHECK CMD [\"a\"]", "['CMD','a']" },
		{ "HEALTHCHECK none", "['NONE']" },
	};

	check_examples(examples, COUNT(examples));
}

TEST(copy_and_add_get_absolute_destinations)
{
	static const struct example examples[] = {
		{ "WORKDIR /w\nCOPY a b* .", "copy a b* to=/w/" },
		{ "WORKDIR /w\nCOPY a ../b", "to=/b;" },
		{ "# syntax=docker/dockerfile:1\nFROM base\nCOPY --parents --exclude=a "
		  "--exclude=!b c /",
		  "copy c without=a,!b parents to=/" },
		{ "COPY a /b/.", "to=/b/;" },
		{ "COPY [\"a b\", \"c d/\"]", "copy a b to=/c d/" },
		{ "ARG U=u\nCOPY --link --chown=$U:g --chmod=\"0755\" -- --a /",
		  "copy --a to=/ owner=u:g mode=0755" },
		{ "ADD "
		  "--checksum=sha256:"
		  "0000000000000000000000000000000000000000000000000000000000000001 http://h/a /",
		  "add http://h/a to=/ checksum=sha256:00" },
	};

	check_examples(examples, COUNT(examples));
}

TEST(mounts_get_their_defaults)
{
	static const struct example examples[] = {

		{ "WORKDIR /w\nRUN --mount=target=. x", "(bind /w /)" },
		{ "RUN --mount=type=bind,src=../a,dst=/b,rw,from=app x", "(bind /b /a from 1 rw)" },
		{ "RUN --mount='\"target=/a,b\",readonly=false' x", "(bind /a,b / rw)" },
		{ "RUN --mount=type=cache,target=/c/,sharing=locked x", "(cache /c /c 755 rw)" },
		{ "ARG I=i\nRUN --mount=type=cache,target=/c,id=$I,uid=7,ro x",
		  "(cache /c i,7:0 755)" },
		{ "RUN --mount=type=tmpfs,target=/t,size=1g x", "(tmpfs /t rw)" },
		{ "RUN --mount=type=secret,id=s x", "(secret /run/secrets/s s 400)" },
		{ "RUN --mount=type=secret,target=/a/s,mode=0444,required x",
		  "(secret /a/s s 444 required)" },
		{ "RUN --mount=type=secret,id=s,env=V x", "(secret s V 400)" },
		{ "RUN --mount=type=ssh x", "(ssh /run/buildkit/ssh_agent.0 default)" },
	};

	check_examples(examples, COUNT(examples));
}

TEST(triggers_run_once_in_the_next_stage)
{
	static const struct example examples[] = {
		{ "FROM triggers\nUSER u", "copy a to=/a; run [/bin/sh] [-c] [b\n]" },
		{ "ONBUILD run <<E\n$a\nE", "'OnBuild':['RUN <<E\\n$a\\nE']" },
		{ "FROM base AS a\nONBUILD ENV A=1\nFROM a AS b\nFROM b",
		  "FROM 1; config; {'Env':['PATH=/bin','A=1']}; FROM 2; {" },
		{ "FROM app AS s\nFROM base AS a\nONBUILD COPY --from=s a b\nFROM a",
		  "FROM 1; copy a to=/b from=2" },
	};

	check_examples(examples, COUNT(examples));
}

TEST(only_the_stages_that_the_target_needs_are_read)
{
	const char *text = "FROM base AS One\nFROM missing\nRUN --network=none x\n"
			   "FROM scratch AS three\nCOPY --from=app a a\nCOPY --from=0 b b\n"
			   "COPY --from=app c c\nCOPY --from=ONE d d\nFROM missing";
	struct recipe_inputs inputs = { .text = text, .target = "Three", .bases = &base_reader };

	bases_read = (struct words){ 0 };
	check_holds(text, describe(inputs),
		    "FROM 0; copy a to=/a from=1; copy b to=/b from=2; copy c to=/c from=1; "
		    "copy d to=/d from=2");
	assert_string_equal(text_join(&bases_read, " "), "app base");
	inputs.target = "two";
	check_holds(text, describe(inputs),
		    "error: F: no stage is called two; --target takes one, three");
}

TEST(a_base_that_is_not_read_may_set_any_variable)
{
	static const char *const texts[] = {
		"EXPOSE $PORT",
		"ENV A=${PORT:?}\nSTOPSIGNAL ${A:+9}",
		"COPY --chmod=$MODE a b",
		"VOLUME $PORT",
		"RUN --mount=target=. x",
		"RUN --mount=type=cache,uid=$PORT,target=/$PORT x",
		"FROM a\nEXPOSE ${PORT:-x}",
	};

	array_each (rest, texts) {
		const char *text = format("FROM app AS a\n%s", *rest);

		check_holds(text, built(text), "FROM app");
		check_holds(text, describe((struct recipe_inputs){ .text = text }), "FROM app");
	}
	check_holds("", describe((struct recipe_inputs){ .text = "FROM scratch\nVOLUME $A" }),
		    "error: F, line 2: a VOLUME is empty");
}

TEST(mistakes_are_reported_with_their_line)
{
	static const struct example mistakes[] = {
		{ "RUM a", "2: RUM is no instruction; did you mean RUN?" },
		{ "RUN a \\\n b\n && c", "4: && is no instruction; to continue" },
		{ "\n\nRUN \\\n [\"a\", 1]", "4: item 2 of the JSON array is no string" },
		{ "RUN a\nFROM base", "1: RUN comes before the first FROM" },
		{ "FROM base x", "1: expected FROM IMAGE [AS NAME]" },
		{ "FROM base AS 1a", "1: 1a cannot be the name of a stage" },
		{ "FROM $A", "1: FROM $A names no image" },
		{ "FROM missing AS a\nFROM base\nCOPY --from=a b c", "1: no image missing" },
		{ "FROM --platform=linux/s390x base", "1: FROM --platform=linux/s390x is not" },
		{ "COPY --from=b a a\nFROM base AS b", "1: COPY comes before" },
		{ "FROM base AS a\nCOPY --from=a a a", "2: a is no earlier stage" },
		{ "COPY --from=0 a a", "2: 0 is no earlier stage" },
		{ "COPY --from= a a", "2: --from is empty" },
		{ "COPY a", "2: expected COPY SOURCE" },
		{ "COPY \"a b\" c", "2: expand \"a: a \" has no closing" },
		{ "COPY --form=a b c", "2: COPY has no flag --form; it takes --chmod, --chown" },
		{ "COPY --from a b c", "2: --from has no value" },
		{ "COPY --chmod=1 --chmod=2 b c", "2: --chmod is given twice" },
		{ "COPY --chmod=17777 a b", "2: --chmod=17777 is not" },
		{ "COPY http://h/a b", "2: COPY cannot fetch" },
		{ "COPY a <<E\nE", "2: a heredoc cannot be the destination" },
		{ "COPY <<../E /d/\n../E", "2: the heredoc ../E becomes a file" },
		{ "ADD --checksum=md5:0 http://h/a b", "2: --checksum=md5:0 is not" },
		{ "ADD --checksum=sha256:0 a b", "2: --checksum is for one URL" },
		{ "RUN <<E\na\n E", "2: the heredoc has no end" },
		{ "RUN []", "2: expected RUN COMMAND" },
		{ "RUN [\"\xff\"]", "2: the JSON array holds a NUL or invalid UTF-8" },
		{ "RUN --mount=type=cash,target=/a x", "2: --mount=type=cash is unknown" },
		{ "RUN --mount=type=cache x", "2: --mount has no target" },
		{ "RUN --mount=target=/ x", "2: the target of --mount is /" },
		{ "RUN --mount=target=/a,ro=maybe x", "2: --mount: ro=maybe is neither" },
		{ "RUN --mount=type=secret x", "2: the secret has no name" },
		{ "ENV A", "2: expected ENV NAME=VALUE" },
		{ "ENV A=b c", "2: ENV: c is not NAME=VALUE" },
		{ "ENV A=${B", "2: expand ${B: ${B has no closing }" },
		{ "ENV A=${}", "2: expand ${}: ${ is not followed by a name" },
		{ "ENV A=${B:?why}", "2: expand ${B:?why}: B is not set: why" },
		{ "ENV A=\xff", "2: ENV: an image's config cannot hold" },
		{ "LABEL \xff=a", "2: '\xff' cannot be the name of a label" },
		{ "ARG =a", "2: ARG =a has no name" },
		{ "SHELL bash -c", "2: expected SHELL [" },
		{ "EXPOSE 65536", "2: 65536 is no port" },
		{ "EXPOSE 9-8", "2: 9-8 is no port" },
		{ "STOPSIGNAL SIGNONE", "2: 'SIGNONE' is no signal" },
		{ "HEALTHCHECK a", "2: expected HEALTHCHECK CMD" },
		{ "HEALTHCHECK --interval=5 CMD a", "2: --interval=5 is no time" },
		{ "ONBUILD ONBUILD RUN a", "2: ONBUILD cannot follow ONBUILD" },
		{ "FROM bad-trigger", "1, the base's ONBUILD 1: FROM cannot follow ONBUILD" },
		{ "FROM two-in-one", "1, the base's ONBUILD 1: a trigger has to be one" },
		{ "# escape=`\nFROM base", "1: # escape= is not supported" },
		{ "RUN --network=none a", "2: RUN --network is not supported" },
		{ "RUN --security=insecure a", "2: RUN --security is not supported" },
		{ "RUN --mount=type=cache,from=a x",
		  "2: --mount=type=cache does not support from" },
		{ "COPY --parents a b", "2: COPY --parents is not supported" },
		{ "ADD --exclude=a a b", "2: ADD --exclude is not supported" },
		{ "COPY --chmod=u+x a b", "2: --chmod=u+x is not supported" },
		{ "ADD https://h/a.git#b c", "2: ADD of a git repository is not supported" },
		{ "ADD git@h:a c", "2: ADD of a git repository is not supported" },
		{ "ENV A=${B%c}", "2: expand ${B%c}: ${B%...} is not supported" },
	};

	array_each (mistake, mistakes)
		check_holds(mistake->text, built(whole(mistake->text)),
			    format("error: F, line %s", mistake->wanted));
	check_holds("", built("# a\n"), "error: F: there is no FROM");
}

/* Each @ in the piece becomes the number of the repetition. */
static const char *repeated(const char *piece, unsigned count)
{
	struct words pieces = { 0 };

	for (unsigned i = 0; i < count; i++)
		list_add(&pieces, text_replace(piece, "@", format("%u", i)));
	return text_join(&pieces, "");
}

TEST(limits_are_enforced)
{
	static const struct {
		const char *start, *piece;
		unsigned count;
		const char *complaint;
	} rows[] = {
		{ "", "# a long comment\n", 70000, "larger than the limit of 1" },
		{ "", "USER a\n", 2000, "more than 2000 instructions" },
		{ "", "FROM base\n", 200, "more than 200 stages" },
		{ "ENV ", "A@=1 ", 1000, "more than 1000 variables" },
		{ "ENV A=a\n", "ENV A=$A$A\n", 30, "expands to more than 4" },
		{ "", "EXPOSE 1-65535\n", 10, "expands to more than 4" },
		{ "ENV A=", "${A:-", 33, "nested more than 32 deep" },
		{ "", "WORKDIR abcdefgh\n", 500, "longer than 4095 bytes" },
		{ "RUN ", "--mount=target=/@ ", 101, "more than 100 mounts" },
	};

	array_each (row, rows) {
		const char *got = built(format("FROM base\n%s%s%s", row->start,
					       repeated(row->piece, row->count),
					       after(row->start, "RUN") ? "x" : ""));

		CHECK(after(got, "error") && strstr(got, row->complaint), "%s: %.200s",
		      row->complaint, got);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_are_joined_and_comments_dropped),
		cmocka_unit_test(only_a_json_array_of_strings_is_exec_form),
		cmocka_unit_test(heredocs_become_scripts_and_files),
		cmocka_unit_test(variables_are_expanded_as_docker_does),
		cmocka_unit_test(env_and_arg_have_their_scopes),
		cmocka_unit_test(build_arguments_reach_only_declared_names),
		cmocka_unit_test(the_config_is_inherited_and_changed),
		cmocka_unit_test(copy_and_add_get_absolute_destinations),
		cmocka_unit_test(mounts_get_their_defaults),
		cmocka_unit_test(triggers_run_once_in_the_next_stage),
		cmocka_unit_test(only_the_stages_that_the_target_needs_are_read),
		cmocka_unit_test(a_base_that_is_not_read_may_set_any_variable),
		cmocka_unit_test(mistakes_are_reported_with_their_line),
		cmocka_unit_test(limits_are_enforced),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
