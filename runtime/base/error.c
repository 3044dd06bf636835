#include "runtime/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Half the room, so that one overlong name cannot push the cause and the advice out. */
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
}

void error_set_errno(struct error *err, const char *format, ...)
{
	int number = errno;
	char part[PART_MAX];

	FORMAT_PART(part, format);
	join(err, part, ": ", strerror(number));
	err->number = number;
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
