#include "runtime/base/units.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/base/text.h"

#define DIGITS "0123456789"

/* Reads digits with an optional fraction. strtod alone would take 0x10, 1e3, -1 and inf too. */
static bool take_decimal(const char **text, double *value)
{
	size_t length = strspn(*text, DIGITS ".");
	char *end;

	*value = strtod(text_span(*text, length), &end);
	*text += length;
	return length && !*end;
}

/* Reads the letters after a number, in lower case. */
static const char *take_unit(const char **text)
{
	size_t length = 0;

	*text += strspn(*text, " ");
	while (isalpha((unsigned char)(*text)[length]))
		length++;

	char *unit = text_span(*text, length);

	for (char *c = unit; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	*text += length + strspn(*text + length, " ");
	return unit;
}

int parse_count(const char *text, unsigned *count, struct error *err)
{
	const char *digits = text_trimmed(text);
	unsigned long long value = strtoull(digits, NULL, 10);

	if (digits[strspn(digits, DIGITS)] || value < 1 || value > INT_MAX)
		return fail(err, "'%s' is not a whole number above 0", text);
	*count = (unsigned)value;
	return 0;
}

int parse_index(const char *text, unsigned *index, struct error *err)
{
	const char *digits = text_trimmed(text);

	*index = 0;
	if ((*digits && !digits[strspn(digits, "0")]) || parse_count(text, index, err) == 0)
		return 0;
	return fail(err, "'%s' is not a whole number", text);
}

int parse_size(const char *text, uint64_t *bytes, struct error *err)
{
	static const char *const units[] = { "b", "k kb ki kib", "m mb mi mib", "g gb gi gib",
					     "t tb ti tib" };
	const char *rest = text_trimmed(text);
	double value;

	if (take_decimal(&rest, &value)) {
		if (!*rest)
			return fail(err, "'%s' has no unit; write %sM or %sG", text, text, text);

		const char *unit = take_unit(&rest);

		array_each (spellings, units) {
			if (!*rest && text_matches(unit, *spellings) && value >= 1 &&
			    value < 0x1p62) {
				*bytes = (uint64_t)value;
				return 0;
			}
			value *= 1024;
		}
	}
	return fail(err, "'%s' is not a size; write it like 512M or 4G", text);
}

static bool parse_with_units(const char *text, double *seconds)
{
	static const struct {
		const char *spellings;
		double seconds;
	} units[] = {
		{ "ms", 0.001 },
		{ "s sec secs second seconds", 1 },
		{ "m min mins minute minutes", 60 },
		{ "h hr hrs hour hours", 3600 },
		{ "d day days", 86400 },
	};
	double value;

	for (*seconds = 0; take_decimal(&text, &value);) {
		const char *spelling = take_unit(&text);
		double factor = 0;

		array_each (unit, units)
			if (text_matches(spelling, unit->spellings))
				factor = unit->seconds;
		if (factor == 0)
			return false;
		*seconds += value * factor;
		if (!*text)
			return true;
	}
	return false;
}

static bool parse_as_slurm(const char *text, double *seconds)
{
	static const struct {
		const char *separators;
		double factors[4];
	} forms[] = {
		{ "", { 60 } },
		{ ":", { 60, 1 } },
		{ "::", { 3600, 60, 1 } },
		{ "-", { 86400, 3600 } },
		{ "-:", { 86400, 3600, 60 } },
		{ "-::", { 86400, 3600, 60, 1 } },
	};
	char separators[5] = "";
	double fields[4] = { 0 };

	for (size_t i = 0; i < COUNT(fields); i++) {
		if (!take_decimal(&text, &fields[i]))
			return false;
		separators[i] = *text;
		if (!*text++)
			break;
	}
	array_each (form, forms) {
		if (!equal(separators, form->separators))
			continue;
		*seconds = 0;
		for (size_t i = 0; i < COUNT(fields); i++)
			*seconds += fields[i] * form->factors[i];
		return true;
	}
	return false;
}

int parse_duration(const char *text, double *seconds, struct error *err)
{
	const char *trimmed = text_trimmed(text);

	if ((parse_with_units(trimmed, seconds) || parse_as_slurm(trimmed, seconds)) &&
	    *seconds < 1e9)
		return 0;
	return fail(err, "'%s' is not a time; write it like 90s, 2h or 1:30:00", text);
}

struct quantity human_size(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	struct quantity result;
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1024 && unit + 1 < COUNT(units); unit++)
		value /= 1024;
	snprintf(result.text, sizeof result.text, "%.*f %s", unit > 0, value, units[unit]);
	return result;
}

struct quantity human_count(uint64_t count, const char *noun)
{
	struct quantity result;

	snprintf(result.text, sizeof result.text, "%ju %s%s", (uintmax_t)count, noun,
		 count == 1 ? "" : "s");
	return result;
}

struct quantity human_duration(double seconds)
{
	struct quantity result;
	unsigned whole = (unsigned)seconds;

	if (seconds < 100)
		snprintf(result.text, sizeof result.text, "%.3gs", seconds);
	else
		snprintf(result.text, sizeof result.text, "%u:%02u:%02u", whole / 3600,
			 whole / 60 % 60, whole % 60);
	return result;
}

struct quantity human_moment(time_t when, bool for_people)
{
	struct quantity result = { "" };
	struct tm parts;

	if (for_people && localtime_r(&when, &parts))
		strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M", &parts);
	else if (gmtime_r(&when, &parts))
		strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%SZ", &parts);
	return result;
}
