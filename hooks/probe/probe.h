/*
 * The program that berth device test runs in the container, once for each step. It asks for no
 * version of any symbol, so that it runs on the image's own glibc, however old.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Each says one line and exits, with the status that berth-hooks(7) gives it. */
enum verdict { PASSED = 0, FAILED = 1, NOT_RUN = 77 };

__attribute__((format(printf, 2, 3))) _Noreturn void conclude(enum verdict verdict,
							      const char *format, ...);

/* Tries name, and then where vendors and Python's packages put it. NULL if it is nowhere. */
void *library_open(const char *name, const char *places);
void *library_function(void *library, const char *name);
/* Declares a pointer with the function's own name. */
#define IMPORT(library, result, name, parameters)                                                  \
	result(*name) parameters = library_function(library, #name)

enum { PATTERN_SIZE = 1 << 20 };

/* What is sent to a device, and a zeroed place for what comes back. */
extern unsigned char pattern_sent[PATTERN_SIZE], pattern_received[PATTERN_SIZE];
_Noreturn void pattern_compare(void);

/* The steps. arguments ends with NULL. */
typedef void step_function(char **arguments);

step_function nodes_present, nodes_open, nodes_absent, attribute_reads;
step_function drm_answers, kfd_answers, nvidia_answers;
step_function rocm_sees, rocm_copies, cuda_sees, cuda_toolkit, cuda_copies, xrt_sees, xrt_copies,
	verbs_sees;
