/* Unit tests for the helpers for text, paths, quoting and units. */
#include "tests/unit/unit.h"

#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

TEST(sizes_are_read_as_people_type_them)
{
	static const char *const four_gib[] = { "4G",	"4g",  "4GB",	"4gb",
						"4GiB", "4Gi", "4096M", " 4 G " };
	static const char *const bad[] = {
		"",	"4",	 "G",	"-4G",	  "4X",	  "0G",
		"1e3M", "0x10M", "4G4", "1.2.3G", "4,5G", "99999999999T"
	};
	struct error err;
	uint64_t bytes;

	array_each (text, four_gib)
		CHECK(parse_size(*text, &bytes, &err) == 0 && bytes == 4 * GIB, "%s", *text);
	array_each (text, bad)
		CHECK(parse_size(*text, &bytes, &err) < 0, "%s", *text);
	CHECK(parse_size("1.5k", &bytes, &err) == 0 && bytes == 1536, "1.5k");
}

TEST(times_are_read_as_slurm_reads_them)
{
	static const struct {
		const char *text;
		double seconds;
	} good[] = { { "90s", 90 },	   { "2H", 7200 },   { "1h30m", 5400 },
		     { "0.5s", 0.5 },	   { "5", 300 },     { "1:30", 90 },
		     { "1:30:00", 5400 },  { "1-2", 93600 }, { "1-2:3", 93780 },
		     { "1-0:0:1", 86401 }, { "10 min", 600 } };
	static const char *const bad[] = { "",	    "s",  "-5s",  "1:",	 ":1",	     "1:2:3:4",
					   "1-2-3", "5x", "1h30", "inf", "1-1:1:1:1" };
	struct error err;
	double seconds;

	array_each (row, good)
		CHECK(parse_duration(row->text, &seconds, &err) == 0 && seconds == row->seconds,
		      "%s", row->text);
	array_each (text, bad)
		CHECK(parse_duration(*text, &seconds, &err) < 0, "%s", *text);
}

TEST(untrusted_text_cannot_drive_the_terminal)
{
	assert_string_equal(text_printable("a\033[2J\n\177"), "a\\x1b[2J\\x0a\\x7f");
	assert_string_equal(text_printable("\xc2\x9b \x9b \xc0\x80 \xe2\x82"),
			    "\\xc2\\x9b \\x9b \\xc0\\x80 \\xe2\\x82");
	assert_string_equal(text_printable("größe 数据"), "größe 数据");
}

TEST(the_number_after_a_label_is_whole_and_in_range)
{
	assert_true(text_number_after("Pss: 1 kB\nRss:\t 24 kB", "Rss:") == 24);
	assert_true(text_number_after("-1\n", "") == -1);
	assert_true(text_number_after("Size: 11111111111111111111111", "Size:") == INT64_MAX);
	assert_true(text_number_after("HTTP 1e99", " ") == 1);
	assert_true(text_number_after("Size: nan", "Size:") == 0);
}

TEST(paths_are_made_normal)
{
	assert_string_equal(path_normal("/a/b", "../c//./d/"), "/a/c/d");
	assert_string_equal(path_normal("/a", "/../.."), "/");
	assert_string_equal(path_below("/a/b", "/"), "a/b");
	assert_null(path_below("/ab", "/a"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes_are_read_as_people_type_them),
		cmocka_unit_test(times_are_read_as_slurm_reads_them),
		cmocka_unit_test(untrusted_text_cannot_drive_the_terminal),
		cmocka_unit_test(the_number_after_a_label_is_whole_and_in_range),
		cmocka_unit_test(paths_are_made_normal),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
