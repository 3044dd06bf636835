/* Lending the host's libraries to a job, and telling beforehand whether they can load there. */
#pragma once

#include "hooks/shared/shared_object.h"
#include "runtime/base/json.h"
#include "runtime/base/loader_cache.h"

/* Holds lent libraries alone. */
#define LENT_DIRECTORY "/.berth/lib"

#ifdef __aarch64__
#define MULTIARCH "aarch64-linux-gnu"
#else
#define MULTIARCH "x86_64-linux-gnu"
#endif

struct library {
	const char *name; /* as the loader is asked for it */
	const char *path; /* in its system, free of links; NULL if it was not found */
	struct shared_object object;
};

struct libraries LIST_OF(struct library);

/* The host or an image, as its loader would search it. */
struct system {
	int root;
	struct words library_path;
	struct loader_cache cache;
	struct libraries looked_up;
};

struct system system_of_host(void);
struct system system_of_image(const json_t *request);
struct library system_find(struct system *system, const char *name);
/* Its name is its SONAME. */
struct library system_read(const struct system *system, const char *path);

const struct library *libraries_find(const struct libraries *libraries, const char *name);

/* These give NULL, or what library needs that neither lent nor the image has. */
const char *library_missing(const struct library *library, const struct libraries *lent,
			    struct system *image);
const char *library_too_old(const struct library *library, const struct libraries *lent,
			    struct system *image);

/* Binds it into directory, with a link by its name, and enters it in the job's ld.so.cache. */
void library_lend(const struct library *library, const char *directory, json_t *answer);
