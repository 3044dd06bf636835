/* Unit tests for the parser of berth's options. */
#include "tests/unit/unit.h"

#include <unistd.h>

#include "launcher/request/options.h"
#include "runtime/base/text.h"

static int parse(const struct syntax *syntax, const char *text, struct command_line *line,
		 struct error *err)
{
	return options_parse(syntax, (char *const *)text_split(text, ' ').items, line, err);
}

TEST(each_verb_takes_only_its_own_options)
{
	static const struct {
		const struct syntax *syntax;
		const char *option;
		bool is_taken;
	} rows[] = {
		{ &run_syntax, "--detach", true },
		{ &shell_syntax, "--detach", false },
		{ &submit_syntax, "--queue", true },
		{ &run_syntax, "--queue", false },
		{ &submit_syntax, "--name", true },
		{ &wrapper_syntax, "--name", false },
		{ &build_syntax, "--memory", true },
		{ &build_syntax, "--time", false },
		{ &device_test_syntax, "--time", true },
		{ &device_test_syntax, "--platform", false },
		{ &exec_syntax, "-w", true },
		{ &export_syntax, "--all", false },
		{ &plain_syntax, "--json", true },
	};

	array_each (row, rows) {
		const struct options options = options_of(row->syntax);

		CHECK((option_find(&options, row->option) != NULL) == row->is_taken, "row %td",
		      row - rows);
	}
}

TEST(options_end_where_the_job_begins)
{
	static const struct {
		const struct syntax *syntax;
		const char *typed, *operands;
	} rows[] = {
		{ &run_syntax, "-q image job.sh -q", "image job.sh -q" },
		{ &run_syntax, "-- -q image", "-q image" },
		{ &wrapper_syntax, "name -q image python -q", "name image python -q" },
		{ &pull_syntax, "image -o file", "image" },
	};
	struct command_line line;
	struct error err;

	array_each (row, rows)
		CHECK(parse(row->syntax, row->typed, &line, &err) == 0 &&
			      equal(text_join(&line.operands, " "), row->operands),
		      "%s", row->typed);
}

TEST(options_are_written_out_again_for_a_queue_or_a_wrapper)
{
	static const struct {
		const struct syntax *syntax;
		int left_out;
		const char *typed, *written;
	} rows[] = {
		{ &submit_syntax, DROP_IN_QUEUE,
		  "-qb /a --memory 4G --queue q --grace 5s --wait --json i",
		  "--quiet --bind=/a --grace=5s" },
		{ &submit_syntax, DROP_IN_QUEUE, "--name n --platform arm64 --home i",
		  "--platform=arm64 --home" },
		{ &wrapper_syntax, DROP_IN_WRAPPER, "-q -o dir --pull never --memory 4G n i",
		  "--memory=4G" },
	};
	struct command_line line;
	struct error err;

	array_each (row, rows) {
		struct words written = { 0 };

		assert_int_equal(parse(row->syntax, row->typed, &line, &err), 0);
		options_write(&line.typed, row->left_out, &written);
		assert_string_equal(text_join(&written, " "), row->written);
	}
}

TEST(a_wrapper_gets_absolute_paths)
{
	struct words written = { 0 };
	struct command_line line;
	struct error err;

	assert_int_equal(chdir("/usr"), 0);
	assert_int_equal(parse(&wrapper_syntax, "-b a:/b:ro --overlay c:ro --keep d:e --pwd f n i",
			       &line, &err),
			 0);

	const struct typed_options absolute = options_with_absolute_paths(&line.typed);

	options_write(&absolute, DROP_IN_WRAPPER, &written);
	assert_string_equal(text_join(&written, " "),
			    "--bind=/usr/a:/b:ro --overlay=/usr/c:ro --keep=/usr/d:e --pwd=f");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_verb_takes_only_its_own_options),
		cmocka_unit_test(options_end_where_the_job_begins),
		cmocka_unit_test(options_are_written_out_again_for_a_queue_or_a_wrapper),
		cmocka_unit_test(a_wrapper_gets_absolute_paths),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
