/* Unit tests for the rules of .dockerignore. */
#include "tests/unit/unit.h"

#include "images/build/ignore.h"
#include "runtime/base/text.h"

static struct ignore_rules parsed(const char *text)
{
	struct ignore_rules rules;
	struct error err;

	CHECK(ignore_parse(text, &rules, &err) == 0, "%s: %s", text, err.text);
	return rules;
}

struct example {
	const char *text;
	const char *yes, *no; /* blank-separated paths */
};

static void check_paths(const struct example *example,
			bool (*ask)(const struct ignore_rules *, const char *))
{
	struct ignore_rules rules = parsed(example->text);
	struct words yes = text_split(example->yes, ' '), no = text_split(example->no, ' ');

	list_each (path, &yes)
		CHECK(!**path || ask(&rules, *path), "%s: no for %s", example->text, *path);
	list_each (path, &no)
		CHECK(!**path || !ask(&rules, *path), "%s: yes for %s", example->text, *path);
}

TEST(patterns_exclude_what_they_do_in_docker)
{
	static const struct example examples[] = {
		{ "a", "a a/b a/b/c", "ab b/a" },
		{ "*.log", "a.log .log a.log/b", "d/a.log a.logs" },
		{ "*/t*", "d/t d/tmp/x", "t d/e/t" },
		{ "a?", "ab aé", "a a/b abc" },
		{ "[a-c]\n[^a-x]z\n[é-ë]", "b yz ê", "d az è" },
		{ "**/*.o", "a.o d/e/a.o", "a.oo" },
		{ "**/b", "b a/b a/b/c", "ab a/ab" },
		{ "a/**/b", "a/b a/x/y/b", "a/xb ab" },
		{ "a/**", "a/b a/b/c", "a ab" },
		{ "**.o", "a.o d/a.o", "a.c" },
		{ "**", "a .a a/b", "" },
		{ "/a/\n./b//c/../d\n.\n/\n../e", "a a/x b/d", "b b/c e" },
		{ "\xef\xbb\xbf"
		  "a\r\n  b  \r\n\r\n#c\n #d",
		  "a b #d", "#c c" },
		{ "\\*\n\\!a\na.b+", "* !a a.b+", "a axb" },
		{ "*.md\n!README*.md\nREADME-x.md", "a.md README-x.md", "README.md" },
		{ "d\n! d/keep", "d d/x", "d/keep d/keep/x" },
		{ "!d/keep\nd", "d/keep", "" },
		{ "*\n!src", "a a/src", "src src/a" },
	};
	struct ignore_rules all = parsed("**");

	array_each (example, examples)
		check_paths(example, ignore_excludes);
	assert_false(ignore_excludes(&all, ""));
}

TEST(a_directory_is_read_only_if_an_exception_can_match_below_it)
{
	static const struct example examples[] = {
		{ "d", "", "d d/e" },	      { "*\n!d/e/keep", "d d/e", "x d/x dd" },
		{ "*\n!*/keep", "d", "d/e" }, { "d\n!**/keep", "d d/e", "" },
		{ "!d/keep\nd", "", "d" },    { "*\n!d\nd/e", "", "d/e" },
	};

	array_each (example, examples)
		check_paths(example, ignore_may_include_below);
}

TEST(bad_patterns_are_refused_with_their_line)
{
	static const char *const patterns[] = { "!", "[", "[]", "[a", "[b-a]", "[a-", "a\\" };
	struct ignore_rules rules;
	struct error err;

	array_each (pattern, patterns)
		CHECK(ignore_parse(format("a\n\n%s\n", *pattern), &rules, &err) < 0 &&
			      after(err.text, "line 3: "),
		      "%s", *pattern);
	CHECK(ignore_parse(format("%01025d", 0), &rules, &err) < 0, "a long pattern");
}

/* A matcher that backtracks would never finish this. */
TEST(many_stars_cost_no_backtracking)
{
	struct ignore_rules rules =
		parsed(format("%s1", text_replace(format("%0100d", 0), "0", "*0**")));

	assert_false(ignore_excludes(&rules, text_replace(format("%0300d", 0), "0", "0000/0")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(patterns_exclude_what_they_do_in_docker),
		cmocka_unit_test(a_directory_is_read_only_if_an_exception_can_match_below_it),
		cmocka_unit_test(bad_patterns_are_refused_with_their_line),
		cmocka_unit_test(many_stars_cost_no_backtracking),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
