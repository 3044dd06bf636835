#include "runtime/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

/*
 * Each part gets half the buffer, so that one long name cannot push out the cause and the advice.
 */
enum { PART_MAX = sizeof((struct error *)0)->text / 2 };

#define FORMAT_PART(part, format)                                                                  \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		vsnprintf(part, PART_MAX, format, arguments);                                      \
		va_end(arguments);                                                                 \
	} while (0)

static void join(struct error *err, const char *left, const char *separator, const char *right)
{
	char joined[sizeof err->text];

	if (snprintf(joined, sizeof joined, "%s%s%s", left, separator, right) >= 0)
		memcpy(err->text, joined, strlen(joined) + 1);
}

void error_set(struct error *err, const char *format, ...)
{
	char part[PART_MAX];

	FORMAT_PART(part, format);
	join(err, part, "", "");
	err->number = 0;
	err->kind = ERROR_OTHER;
}

/* The C library's messages for these errors do not say that a resource limit is the cause. */
static void name_limit(struct error *err, int number)
{
	static const struct {
		int number;
		unsigned resource;
		const char *text;
	} limits[] = {
		{ EMFILE, RLIMIT_NOFILE, "raise the limit on open files with ulimit -n" },
		{ EFBIG, RLIMIT_FSIZE, "raise the limit on file size with ulimit -f" },
		{ ENOMEM, RLIMIT_AS, "raise the limit on address space with ulimit -v" },
	};
	struct rlimit limit;

	for (size_t i = 0; i < sizeof limits / sizeof *limits; i++)
		if (number == limits[i].number && getrlimit(limits[i].resource, &limit) == 0 &&
		    limit.rlim_cur != RLIM_INFINITY)
			join(err, err->text, "; ", limits[i].text);
}

void error_set_errno(struct error *err, const char *format, ...)
{
	int number = errno;
	char part[PART_MAX];

	FORMAT_PART(part, format);
	join(err, part, ": ", strerror(number));
	name_limit(err, number);
	err->number = number;
	err->kind = ERROR_OTHER;
}

void error_prepend(struct error *err, const char *format, ...)
{
	char part[PART_MAX];

	FORMAT_PART(part, format);
	join(err, part, ": ", err->text);
}

void error_append(struct error *err, const char *format, ...)
{
	char part[PART_MAX];

	FORMAT_PART(part, format);
	join(err, err->text, "; ", part);
}

bool error_is_out_of_room(const struct error *err)
{
	return err->number == ENOSPC || err->number == EDQUOT || err->number == EFBIG;
}
