#include "launcher/request/option_values.h"

#include <sched.h>

#include "images/index/platform.h"
#include "launcher/request/env_file.h"
#include "launcher/request/job_options.h"
#include "launcher/schedulers/array.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"
#include "runtime/base/units.h"

int option_as_switch(const char *text, void *field, struct error *err)
{
	(void)text;
	(void)err;
	*(bool *)field = true;
	return 0;
}

int option_as_text(const char *text, void *field, struct error *err)
{
	(void)err;
	*(const char **)field = text;
	return 0;
}

int option_append(const char *text, void *field, struct error *err)
{
	(void)err;
	list_add((struct words *)field, text);
	return 0;
}

int option_append_path(const char *text, void *field, struct error *err)
{
	if (*text != '/')
		return fail(err, "'%s' is no absolute path; name it as the job would see it", text);
	return option_append(path_normal("/", text), field, err);
}

int option_append_name_pattern(const char *text, void *field, struct error *err)
{
	if (!*text || strpbrk(text, "=, "))
		return fail(err,
			    "'%s' is no name or pattern; give each an --unset-env of its own, "
			    "without a value",
			    text);
	return option_append(text, field, err);
}

int option_append_variable(const char *text, void *field, struct error *err)
{
	if (!variable_name_is_valid(text))
		return fail(err,
			    "'%.*s' is no variable's name; write NAME=VALUE, or --clean-env if you "
			    "mean Apptainer's -e",
			    (int)strcspn(text, "="), text);
	return option_append(text, field, err);
}

int option_as_annotation(const char *text, void *field, struct error *err)
{
	const char *sign = strchr(text, '=');

	if (!sign || sign == text)
		return fail(err, "'%s' is not KEY=VALUE", text);
	list_add((struct annotations *)field, { text_span(text, (size_t)(sign - text)), sign + 1 });
	return 0;
}

int option_as_size(const char *text, void *field, struct error *err)
{
	return parse_size(text, field, err);
}

int option_as_count(const char *text, void *field, struct error *err)
{
	return parse_count(text, field, err);
}

int option_as_duration(const char *text, void *field, struct error *err)
{
	struct duration *duration = field;

	duration->is_given = true;
	return parse_duration(text, &duration->seconds, err);
}

int option_as_platform(const char *text, void *field, struct error *err)
{
	return platform_parse(text, field, err);
}

int option_as_array(const char *text, void *field, struct error *err)
{
	return array_parse(text, field, err);
}

int option_as_device_spec(const char *text, void *field, struct error *err)
{
	const char *colon = strrchr(text, ':'), *amount = colon ? colon + 1 : text;
	struct device_spec *spec = field;

	*spec = (struct device_spec){ .text = text,
				      .model = colon ? text_span(text, (size_t)(colon - text))
						     : NULL,
				      .all = strcasecmp(amount, "all") == 0 };
	if (spec->all || strcasecmp(text, "none") == 0 || equal(text, "0") ||
	    parse_count(amount, &spec->count, err) == 0)
		return 0;
	return fail(err,
		    "'%s' is none of all, none, COUNT or MODEL:COUNT; for a particular one use "
		    "--device",
		    text);
}

struct keyword {
	const char *word;
	int value;
};

static int look_up(const char *text, const struct keyword *keywords, int *value, struct error *err)
{
	struct words known = { 0 };

	for (; keywords->word; keywords++) {
		*value = keywords->value;
		if (strcasecmp(text, keywords->word) == 0)
			return 0;
		list_add(&known, keywords->word);
	}
	return fail(err, "'%s' is none of %s", text, text_join(&known, ", "));
}

int option_as_namespaces(const char *text, void *field, struct error *err)
{
	static const struct keyword kinds[] = { { "pid", CLONE_NEWPID },
						{ "net", CLONE_NEWNET },
						{ "ipc", CLONE_NEWIPC },
						{ "uts", CLONE_NEWUTS },
						{ 0 } };
	struct words names = text_split(text, ',');
	int flag;

	list_each (name, &names) {
		if (look_up(text_trimmed(*name), kinds, &flag, err) < 0)
			return -1;
		*(int *)field |= flag;
	}
	return 0;
}

int option_as_pull_policy(const char *text, void *field, struct error *err)
{
	static const struct keyword policies[] = { { "missing", PULL_MISSING },
						   { "always", PULL_ALWAYS },
						   { "never", PULL_NEVER },
						   { 0 } };

	return look_up(text, policies, field, err);
}

int option_as_moment(const char *text, void *field, struct error *err)
{
	static const char *const forms[] = { "%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M",
					     "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S" };
	bool is_yesterday = strcasecmp(text, "yesterday") == 0;
	time_t now = time(NULL);
	double seconds;
	struct tm day;

	if ((is_yesterday || strcasecmp(text, "today") == 0) && localtime_r(&now, &day)) {
		day = (struct tm){ .tm_year = day.tm_year,
				   .tm_mon = day.tm_mon,
				   .tm_mday = day.tm_mday - is_yesterday,
				   .tm_isdst = -1 };
		*(double *)field = (double)mktime(&day);
		return 0;
	}
	array_each (form, forms) {
		day = (struct tm){ .tm_isdst = -1 };

		const char *rest = strptime(text, *form, &day);

		if (rest && !*rest) {
			*(double *)field = (double)mktime(&day);
			return 0;
		}
	}
	if (parse_duration(text, &seconds, err) < 0)
		return fail(err,
			    "'%s' is neither a time nor a date; write it like 12h, 3d, "
			    "yesterday or 2025-03-01",
			    text);
	*(double *)field = (double)now - seconds;
	return 0;
}
