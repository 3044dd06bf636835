/* What the steps of a build share. */
#pragma once

#include "images/index/places.h"
#include "images/index/request.h"
#include "launcher/build/secrets.h"
#include "launcher/recipes/recipe.h"
#include "launcher/request/context.h"
#include "launcher/request/request.h"
#include "launcher/request/verb_options.h"

#define PROXIES                                                                                    \
	"http_proxy https_proxy ftp_proxy all_proxy no_proxy HTTP_PROXY HTTPS_PROXY FTP_PROXY "    \
	"ALL_PROXY NO_PROXY"

struct build {
	const struct request *base; /* the options and binds of every step; it has no image */
	const struct build_options *options;
	const struct context *context;
	const char *directory,
		*ignore_file; /* the build's context, and its .dockerignore or NULL */
	struct words arguments;
	struct secrets secrets;
	struct cache cache;
	const char *steps;     /* from steps_place() */
	const char *temporary; /* a directory that is removed after the build */
};

/* A stage is a JSON object, which images/index/request.h describes. */
struct step_inputs {
	const struct build *build;
	const struct build_step *step;
	const json_t *stage;	      /* as it is before the step */
	const json_t *const *earlier; /* the finished stages, by their numbers from 1 */
	const char *title;	      /* for the log */
	bool is_in_last_stage;
};

/* Returns the name of the part that is the stage's root. */
const char *stage_top(const json_t *stage);
/* Writes the stage to a file of this name in the temporary directory, and returns its path. */
const char *stage_write(const struct build *build, const json_t *stage, const char *name,
			struct error *err);
/* Makes a new directory in the temporary one, and writes the step's inline files into it. */
int step_write_files(const struct step_inputs *in, struct words *paths, struct error *err);
/* Returns the start of a key, to which the caller adds what else the step depends on. */
struct words step_key(const struct step_inputs *in, const char *kind);

/* Returns the cached result, or NULL. A key without words matches nothing. */
json_t *step_find(const struct build *build, const struct words *key);
void step_remember(const struct build *build, const struct words *key, const json_t *result);

/* Returns a request for berth-image that applies to the stage and reads from the given one. */
struct image_request step_request(const struct step_inputs *in, size_t from_stage);
/* Returns berth-image's answer and holds any parts in it, or returns NULL. */
json_t *step_ask(const struct build *build, const char *verb, const struct image_request *wanted,
		 struct error *err);
