/* Builds a job's environment as Apptainer does. */
#pragma once

#include "images/index/record.h"
#include "launcher/apptainer/action.h"

/* An environment under construction, and a script for the variables that only a shell in the job
 * can evaluate. */
struct variables {
	struct environment *environment;
	bool needs_shell; /* the image's variables are not known yet */
	struct words late_lines;
	const char *late_script;
};

/* Call these in this order. They add the variables of the host, the image, Apptainer and the
 * user. */
void variables_from_host(const struct action *action, struct environment *environment);
void variables_from_image(const struct image_record *image, struct environment *environment);
void variables_of_apptainer(const struct action *action, const char *image,
			    struct environment *environment);
int variables_from_user(const struct action *action, struct variables *variables,
			struct error *err);

/* Returns NAME=VALUE for each SINGULARITYENV_NAME and then each APPTAINERENV_NAME, which wins. */
struct words variables_with_prefixes(void);
