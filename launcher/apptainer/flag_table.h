/* Every flag of Apptainer's: those that berth honours, and why it refuses the others. */
#pragma once

#include "launcher/apptainer/flags.h"

#define JOB (ON_ACTION | ON_START)

/* A variable adds to the command line only for ADDED. */
enum shape { SWITCH, VALUE, ADDED };

struct flag {
	const char *name;
	char letter;
	int verbs;
	enum shape shape;
	const char *variables; /* after APPTAINER_ or SINGULARITY_ */
	const char *refusal;
};

/* Ends with a row that has no name. */
extern const struct flag flags[];
