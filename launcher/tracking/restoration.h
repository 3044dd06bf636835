/* Works out from a record how to run its job again, and what of it cannot be had any more. */
#pragma once

#include "launcher/code/snapshot.h"
#include "launcher/history/job_description.h"
#include "launcher/request/context.h"

struct restoration {
	const char *image;
	struct pins pins;
	struct code_source source; /* given only if the working directory's code differs */
	struct words caveats;	   /* what will not be as it was */
};

/* Fails unless the record holds the job's whole command line. */
int restoration_check(const json_t *record, struct error *err);
/* Returns the most exact name that the record has for its image, or NULL if that is gone. */
const char *restoration_image(const json_t *record, const struct config *config,
			      struct words *caveats, struct error *err);
/* Fills in the script, the source and the recorded code. */
int restoration_code(json_t *record, const char *workdir, struct restoration *self,
		     struct error *err);
/* Adds the caveats about variables and datasets. Sets the versions of those that are not named. */
void restoration_inputs(const json_t *record, const struct job_options *options,
			struct restoration *self);
