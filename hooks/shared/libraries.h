/* Injects the host's libraries into a job, and checks beforehand whether they can load there. */
#pragma once

#include "hooks/shared/system.h"

/* This directory in the container holds only injected libraries. */
#define INJECTED_DIRECTORY "/.berth/lib"

/*
 * These return a message about a dependency, or a symbol version, that library needs and that
 * neither injected nor the image has. They return NULL if nothing is lacking.
 */
const char *library_missing(const struct library *library, const struct libraries *injected,
			    struct system *image);
const char *library_too_old(const struct library *library, const struct libraries *injected,
			    struct system *image);

/* Binds library into directory, links its name to it, and enters it in the job's ld.so.cache. */
void library_inject(const struct library *library, const char *directory, json_t *answer);
