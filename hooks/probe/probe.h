/* What the probe's steps share: their verdict, loading vendors' libraries, and a test pattern. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A step prints one line and exits with one of these statuses. See berth-hooks(7). */
enum verdict { PASSED = 0, FAILED = 1, NOT_RUN = 77 };

__attribute__((format(printf, 2, 3))) _Noreturn void conclude(enum verdict verdict,
							      const char *format, ...);

/*
 * Tries name, and then the glob places, where vendors and Python packages install the library.
 * Returns NULL if the library is not found.
 */
void *library_open(const char *name, const char *places);
void *library_function(void *library, const char *name);
/* Declares a function pointer that has the name of the library's function. */
#define IMPORT(library, result, name, parameters)                                                  \
	result(*name) parameters = library_function(library, #name)

enum { PATTERN_SIZE = 1 << 20 };

/* The bytes that are sent to a device, and a zeroed buffer for the bytes that come back. */
extern unsigned char pattern_sent[PATTERN_SIZE], pattern_received[PATTERN_SIZE];
_Noreturn void pattern_compare(void);

/* A step ends by calling conclude(). arguments ends with NULL. */
typedef void step_function(char **arguments);
