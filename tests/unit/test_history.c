/* Unit tests for the size limit of a job's record. */
#include "tests/unit/unit.h"

#include "launcher/history/record_size.h"
#include "runtime/base/text.h"

static json_t *holding(const char *name, size_t size)
{
	return json_pack("{ss}", name, format("%*s", (int)size, ""));
}

static const char *left_out_of(json_t *record)
{
	record_limit_size(record);
	assert_true(strlen(json_format_compact(record)) < RECORD_SIZE_MAX);

	const struct words names = json_words_at(record, "left_out");

	return text_join(&names, " ");
}

TEST(a_record_loses_only_what_does_not_fit)
{
	static const struct {
		size_t command, script, datasets;
		const char *left_out;
	} cases[] = {
		{ 1, 1, 1, "" },
		{ 600 * KIB, 1, 1, "command" },
		{ 300 * KIB, 300 * KIB, 1, "text" },
		{ 1, 300 * KIB, 300 * KIB, "datasets" },
		{ 600 * KIB, 1, 600 * KIB, "command datasets" },
		{ RECORD_SIZE_MAX - 70, 1, 1, "command" },
	};

	array_each (each, cases) {
		json_t *record = json_permanent(
			json_pack("{so so so}", "job", holding("command", each->command), "script",
				  holding("text", each->script), "report",
				  holding("datasets", each->datasets)));

		assert_string_equal(left_out_of(record), each->left_out);
	}
}

TEST(the_record_of_an_end_names_what_that_of_the_start_lost)
{
	json_t *record = json_permanent(json_pack("{so}", "job", holding("command", 600 * KIB)));

	assert_string_equal(left_out_of(record), "command");
	json_object_set_new(record, "report", holding("datasets", 600 * KIB));
	assert_string_equal(left_out_of(record), "command datasets");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_record_loses_only_what_does_not_fit),
		cmocka_unit_test(the_record_of_an_end_names_what_that_of_the_start_lost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
