/* A job's environment by Apptainer's rules. */
#pragma once

#include "images/index/record.h"
#include "launcher/apptainer/action.h"

/* A job's variables as they are made, and the script for those that only a shell in the job can
 * work out. */
struct variables {
	struct environment *environment;
	bool needs_shell; /* the image's are not known yet */
	struct words late_lines;
	const char *late_script;
};

/* The host's; and, once the image's are in, Apptainer's own and the user's. */
void variables_from_host(const struct action *action, struct environment *environment);
void variables_from_image(const struct image_record *image, struct environment *environment);
void variables_of_apptainer(const struct action *action, const char *image,
			    struct environment *environment);
int variables_from_user(const struct action *action, struct variables *variables,
			struct error *err);

/* NAME=VALUE for each of the host's APPTAINERENV_NAME and SINGULARITYENV_NAME; the later wins. */
struct words variables_with_prefixes(void);
