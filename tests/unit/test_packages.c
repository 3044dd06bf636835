/* Unit tests for the translation of requirements.txt and environment.yml into recipes. */
#include "tests/unit/unit.h"

#include "launcher/recipes/package_files.h"
#include "launcher/recipes/packages.h"
#include "runtime/base/path.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

struct example {
	const char *text, *wanted;
};

typedef int reader(const struct recipe_inputs *, struct recipe *, struct error *);

static int read_base(struct base_reader *self __attribute__((unused)),
		     const char *image __attribute__((unused)), const json_t **config,
		     struct error *err)
{
	*config = json_parse_text("{\"Env\": [\"PATH=/bin\"], \"User\": \"u\"}", err);
	return 0;
}

static void put(const char *path, const char *text, size_t size)
{
	assert_int_equal(make_directories(AT_FDCWD, path_parent(path), 0700), 0);
	assert_int_equal(file_write(AT_FDCWD, path, text, size ? size : strlen(text), 0600), 0);
}

/* The tests' harness removes the temporary directory. */
static int enter_project(void **state __attribute__((unused)))
{
	char *top =
		format("%s/packages.XXXXXX", getenv_filled("TMPDIR") ? getenv("TMPDIR") : "/tmp");

	if (!mkdtemp(top) || chdir(top) < 0)
		return -1;
	put("outside.txt", "secret\n", 0);
	put("p/wheels/a b.whl", "", 0);
	put("p/lib/setup.py", "", 0);
	put("p/more/base.txt", "-c pins.txt\n-f links\nb", 0);
	put("p/more/pins.txt", "b==1\r\n", 0);
	put("p/more/links/b.whl", "", 0);
	put("p/loop.txt", "\n-r list\n", 0);
	verbosity = QUIET;
	return chdir("p") < 0 ? -1 : symlink("../outside.txt", "link.txt");
}

/* Returns the steps' arguments, lists and binds, and the config, or else the error. */
static const char *describe(reader *read_list)
{
	struct base_reader bases = { read_base };
	struct recipe_inputs inputs = { "list", .from = "base", .bases = &bases };
	struct words parts = { 0 };
	struct recipe recipe;
	struct error err;

	if (read_list(&inputs, &recipe, &err) < 0)
		return format("error: %s", err.text);
	list_each (step, &recipe.items->steps) {
		assert_null(step->user);
		for (size_t i = 2; i < step->command.count; i++)
			list_add(&parts, step->command.items[i]);
		for (size_t i = 1; i < step->files.count; i++)
			list_add(&parts, format("<%s>", step->files.items[i].text));
		list_each (mount, &step->mounts)
			if (mount->kind == STEP_MOUNT_BIND)
				list_add(&parts, format("(%s %s%s)", mount->source, mount->target,
							mount->is_writable ? " rw" : ""));
	}

	struct words variables = json_words_at(recipe.items->config, "Env");

	words_append(&parts, &variables);
	return text_replace(text_replace(text_join(&parts, " "), PACKAGE_FILES, "F"),
			    STEP_FILES "/", "");
}

static void check_examples(reader *read_list, const struct example *examples, size_t count)
{
	const char *here = path_real(".");

	for (const struct example *example = examples; example < examples + count; example++) {
		put("list", text_replace(example->text, "HERE", here), 0);

		const char *got = text_replace(describe(read_list), here, "HERE");

		CHECK(strstr(got, example->wanted) &&
			      !after(got, "error") == !after(example->wanted, "error"),
		      "%s\ngave:   %s\nwanted: %s", example->text, got, example->wanted);
	}
}

TEST(requirements_bind_only_what_they_name)
{
	static const struct example examples[] = {
		{ "a==1 # c\n# d\nb \\\n --hash=x\nc\n\n",
		  "-- -r 1-list <a==1\n\nb  --hash=x\n\nc\n> PATH" },
		{ "\xef\xbb\xbf"
		  "a\r\nb\r\n",
		  "<a\nb\n> PATH" },
		{ "a @ https://h/a.whl#x\ngit+ssh://h/a\n-i https://h/s\n-f ${D}/w",
		  "${D}/w'\n> PATH" },
		{ "./wheels/a b.whl[x] ; os_name=='posix'",
		  "> (/wheels/a b.whl F/wheels/a b.whl) PATH" },
		{ "./windows.whl ; os_name=='nt'", "> PATH" },
		{ "a @ file:lib", "(/lib F/lib rw)" },
		{ "wheels/a b.whl\n--no-index --find-links=wheels",
		  "--no-index --find-links F/wheels\n> (/wheels F/wheels) PATH" },
		{ "-e lib[x]", "<./lib[x]\n> (/lib F/lib rw)" },
		{ "-e git+https://h/a#egg=a", "<-e 'git+https://h/a#egg=a'\n> PATH" },
		{ ".\n./lib", "> (/ F) PATH" },
		{ "-rmore/base.txt",
		  "<-r 2-base.txt\n> <-c 3-pins.txt\n-f F/more/links\nb\n> <b==1\n> "
		  "(/more/links F/more/links) PATH" },
		{ "-f file://HERE/wheels", "> (/wheels HERE/wheels) PATH" },
		{ "-f /opt/wheels\n-c /opt/pins", "/opt/pins /opt/wheels -- -r" },
		{ "a\n./b.whl", "error: list, line 2: b.whl is not in HERE" },
		{ "-r ../outside.txt", "error: list, line 1: ../outside.txt is outside HERE" },
		{ "-r link.txt", "error: list, line 1: read link.txt: No such file" },
		{ "-r loop.txt", "error: loop.txt, line 2: list includes itself" },
		{ "-r", "error: list, line 1: -r has no value" },
	};

	check_examples(requirements_read, examples, COUNT(examples));
}

TEST(requirements_may_be_in_utf16)
{
	static const char little[] = "\xff\xfe"
				     "a\0\r\0\n\0\xe9\0\x3d\xd8\x00\xde",
			  big[] = "\xfe\xff\0a\0\r\0\n\0\xe9\xd8\x3d\xde\x00";

	put("list", little, sizeof little - 1);
	assert_string_equal(describe(requirements_read), "-- -r 1-list <a\né😀\n> PATH=/bin");
	put("list", big, sizeof big - 1);
	assert_string_equal(describe(requirements_read), "-- -r 1-list <a\né😀\n> PATH=/bin");
	put("list", big, sizeof big - 3);
	assert_string_equal(describe(requirements_read),
			    "error: list is not text; save it as UTF-8");
}

TEST(an_environment_becomes_a_command_line)
{
	static const struct example examples[] = {
		{ "---\nname: x\nchannels:\n- c # d\n\ndependencies:\n  - a >=1\n  - "
		  "'c::b'\nprefix: /p",
		  "-- --channel c a >=1 c::b PATH=/opt/environment/bin:/bin "
		  "CONDA_PREFIX=/opt/environment" },
		{ "channels: [c, nodefaults]\r\ndependencies: [\r\n a, # b\r\n "
		  "\"c[x=\\\"1\\\"]\",\r\n]\r\n",
		  "-- --channel c --override-channels a c[x=\"1\"] PATH" },
		{ "other:\n  - x: |\n     y\ndependencies:\n- 'it''s'", "-- it's PATH" },
		{ "channels:\n- ./wheels\n- https://h/c\ndependencies: [a]",
		  "--channel file://F/wheels --channel https://h/c a (/wheels F/wheels)" },
		{ "dependencies:\n- pip:\n  - x==1\n  - -e lib\n- a",
		  "-- a pip -- -r 1-list <\n\nx==1\n./lib\n> (/lib F/lib rw)" },
		{ "dependencies:\n  - pip=24\n  - pip: [x, y]",
		  "-- pip=24 -- -r 1-list <\n\nx\ny\n>" },
		{ "dependencies: [a]\nvariables:\n  A: b c\n  B: '1'", "environment A=b c B=1" },
		{ "name: x", "error: list lists no package" },
		{ "dependencies:\n- pip:\n  - ./no.whl", "error: list, line 3: no.whl is not in" },
		{ "dependencies:\n- --force", "error: list, line 2: '--force' is no package" },
		{ "dependencies:\n- sel(win): a",
		  "error: list, line 2: 'sel(win):' is not supported" },
		{ "dependencies:\n- *anchor",
		  "error: list, line 2: berth does not read this form" },
		{ "dependencies:\n  a", "error: list, line 2: berth does not read this form" },
		{ "numpy==1", "error: list, line 1: berth does not read this form" },
		{ "dependencies: [a,\n", "error: list, line 2: a [ has no closing ]" },
		{ "dependencies:\n- 'a", "error: list, line 2: a ' has no closing '" },
		{ "pip:\n- a", "error: list, line 1: conda ignores pip: here" },
	};

	check_examples(conda_environment_read, examples, COUNT(examples));
}

TEST(a_check_opens_only_the_list)
{
	struct recipe_inputs inputs = { "list", .from = "base" };
	struct recipe recipe;
	struct error err;

	put("list", "-r missing.txt\n./missing.whl", 0);
	CHECK(requirements_read(&inputs, &recipe, &err) == 0, "%s", err.text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(requirements_bind_only_what_they_name),
		cmocka_unit_test(requirements_may_be_in_utf16),
		cmocka_unit_test(an_environment_becomes_a_command_line),
		cmocka_unit_test(a_check_opens_only_the_list),
	};

	return cmocka_run_group_tests(tests, enter_project, NULL);
}
