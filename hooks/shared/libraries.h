/* Lending the host's libraries to a job, and telling beforehand whether they can load there. */
#pragma once

#include "hooks/shared/system.h"

/* Holds lent libraries alone. */
#define LENT_DIRECTORY "/.berth/lib"

/* These give NULL, or what library needs that neither lent nor the image has. */
const char *library_missing(const struct library *library, const struct libraries *lent,
			    struct system *image);
const char *library_too_old(const struct library *library, const struct libraries *lent,
			    struct system *image);

/* Binds it into directory, with a link by its name, and enters it in the job's ld.so.cache. */
void library_lend(const struct library *library, const char *directory, json_t *answer);
