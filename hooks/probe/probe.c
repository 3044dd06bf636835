#include <dlfcn.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "hooks/probe/probe.h"

unsigned char pattern_sent[PATTERN_SIZE], pattern_received[PATTERN_SIZE];

void conclude(enum verdict verdict, const char *format, ...)
{
	va_list arguments;

	fflush(NULL);
	va_start(arguments, format);
	putchar('\n');
	vprintf(format, arguments);
	putchar('\n');
	va_end(arguments);
	fflush(NULL);
	/* Avoid exit(), because vendors' destructors can print, hang or crash. */
	_exit(verdict);
}

void *library_open(const char *name, const char *places)
{
	void *library = dlopen(name, RTLD_NOW | RTLD_GLOBAL);
	const char *why = library ? NULL : dlerror();
	glob_t found;

	if (library)
		return library;
	if (strncmp(why, name, strlen(name)) != 0)
		conclude(FAILED, "%s does not load: %s", name, why);
	if (glob(places, GLOB_BRACE, NULL, &found) != 0)
		return NULL;
	if (!(library = dlopen(found.gl_pathv[0], RTLD_NOW | RTLD_GLOBAL)))
		conclude(FAILED, "%s does not load: %s", found.gl_pathv[0], dlerror());
	return library;
}

void *library_function(void *library, const char *name)
{
	void *function = dlsym(library, name);

	if (!function)
		conclude(NOT_RUN, "this version of the vendor's library has no %s", name);
	return function;
}

void pattern_compare(void)
{
	for (size_t i = 0; i < PATTERN_SIZE; i++)
		if (pattern_sent[i] != pattern_received[i])
			conclude(FAILED,
				 "what came back from the device differs, first at byte %zu", i);
	conclude(PASSED, "1 MiB went to the device and came back unchanged");
}
