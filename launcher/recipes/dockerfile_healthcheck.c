#include "launcher/recipes/dockerfile_healthcheck.h"

#include <stdlib.h>

#include "launcher/recipes/dockerfile_words.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

#define SHORTEST 1e6 /* nanoseconds */
#define LONGEST 9e18

/* Returns the nanoseconds in the unit at the start of *text and moves past it, or returns 0. */
static double take_unit(const char **text)
{
	static const struct {
		const char *name;
		double nanoseconds;
	} units[] = { { "ns", 1 },  { "us", 1e3 }, { "ms", 1e6 },
		      { "s", 1e9 }, { "m", 6e10 }, { "h", 3.6e12 } };

	array_each (unit, units) {
		if (after(*text, unit->name)) {
			*text += strlen(unit->name);
			return unit->nanoseconds;
		}
	}
	return 0;
}

/* Returns the nanoseconds in a time as Go writes it, such as 1m30s, or -1. */
static json_int_t nanoseconds_in(const char *text)
{
	double total = 0;

	while (*text && !equal(text, "0")) {
		size_t length = strspn(text, DIGITS ".");
		char *end;
		double number = strtod(text_span(text, length), &end);

		text += length;

		double unit = take_unit(&text);

		if (!length || *end || unit == 0)
			return -1;
		total += number * unit;
	}
	return total > LONGEST || (total > 0 && total < SHORTEST) ? -1 : (json_int_t)(total + 0.5);
}

static int add_flags(json_t *check, const struct words *flags, struct error *err)
{
	static const struct {
		const char *flag, *key;
	} times[] = { { "interval", "Interval" },
		      { "timeout", "Timeout" },
		      { "start-period", "StartPeriod" },
		      { "start-interval", "StartInterval" } };
	const char *retries = words_value(flags, "retries");
	unsigned count = 0;

	array_each (row, times) {
		const char *text = words_value(flags, row->flag);
		json_int_t time = text ? nanoseconds_in(text) : 0;

		if (time < 0)
			return fail(err,
				    "--%s=%s is no time of 1ms or more; write it like 30s or 1m30s",
				    row->flag, text);
		if (time)
			json_object_set_new(check, row->key, json_integer(time));
	}
	if (retries && parse_index(retries, &count, err) < 0)
		return fail_within(err, "--retries");
	if (count)
		json_object_set_new(check, "Retries", json_integer(count));
	return 0;
}

json_t *healthcheck_parse(const struct instruction *instruction, struct error *err)
{
	json_t *check = json_permanent(json_object()),
	       *test = json_from_words(&instruction->operands);

	if (instruction->operands.count > 1 && !instruction->is_json)
		json_array_set_new(test, 0, json_string("CMD-SHELL"));
	json_object_set_new(check, "Test", test);
	return add_flags(check, &instruction->flags, err) < 0 ? NULL : check;
}
