#include "runtime/base/say.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

enum verbosity verbosity;
const char *say_error_prefix = "berth: ", *say_prefix = "berth: ";

__attribute__((format(printf, 2, 0))) static void say_at(enum verbosity least, const char *format,
							 va_list arguments)
{
	char line[4096];

	if (verbosity < least)
		return;
	vsnprintf(line, sizeof line, format, arguments);
	fprintf(stderr, "%s%s\n", least == QUIET ? say_error_prefix : say_prefix,
		text_printable(line));
}

#define SAY_AT(least, format)                                                                      \
	do {                                                                                       \
		va_list arguments;                                                                 \
		va_start(arguments, format);                                                       \
		say_at(least, format, arguments);                                                  \
		va_end(arguments);                                                                 \
	} while (0)

void say_error(const char *format, ...)
{
	SAY_AT(QUIET, format);
}

void say(const char *format, ...)
{
	SAY_AT(NORMAL, format);
}

void say_detail(const char *format, ...)
{
	SAY_AT(VERBOSE, format);
}

int output_finish(struct error *err)
{
	return (fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE
		       ? fail_errno(err, "write to standard output")
		       : 0;
}
