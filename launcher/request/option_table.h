/* Every option of berth, and which verbs take it. The parser, --help and completion read this. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "launcher/request/option_values.h"

enum option_flag {
	/* berth run takes every option of a job. These verbs take only the marked ones. */
	IN_BUILD = 1,
	IN_DEVICE_TEST = 2,

	/* A job's options are written out again for the berth run in a batch script or a
	 * wrapper. */
	DROP_IN_QUEUE = 4,   /* it is passed to the scheduler, or has already taken effect */
	DROP_IN_WRAPPER = 8, /* it only affects how the wrapper is written */
	ONE_JOB_ONLY = 16,   /* a wrapper refuses it */
	NEEDS_BERTH = 32,    /* berth submit --direct refuses it, as the pod has no berth */
	DROP_IN_HISTORY =
		512, /* it says nothing about the job, so berth job rerun does without it */
	ONLY_IN_RERUN = 1024, /* berth job rerun does not pass it on to the job */

	/* The value is a path on the host, which a wrapper has to make absolute. */
	PATH_VALUE = 64,
	PATH_BEFORE_COLON = 128, /* only the part before the first colon is the path */
	COLON_IS_ESCAPED = 256,	 /* a colon within the path is written \: */
};

struct option {
	const char *name;
	char letter;
	const char *argument; /* NULL for a switch */
	option_function *parse;
	size_t field; /* an offset into the struct that the option's table is for */
	int flags;
	const char *help;
};

/* One table of options, as a verb uses it. */
struct option_set {
	const struct option *table; /* it ends with a row that has no name */
	size_t offset;		    /* of the table's struct in struct verb_options */
	int required_flag;	    /* if it is not 0, rows without this flag are left out */
	int added_flags;
};

struct syntax {
	struct option_set sets[6]; /* a zeroed one follows the last */
	/* Options end at this operand, counted from 1. With 0 they may follow any operand. */
	size_t last_operand;
	bool hints_at_schedulers; /* a user may type an option of sbatch or qsub by mistake */
};

extern const struct option common_options[];

extern const struct syntax rerun_syntax, job_list_syntax, job_logs_syntax;
extern const struct syntax plain_syntax, run_syntax, shell_syntax, submit_syntax, wrapper_syntax,
	build_syntax, device_test_syntax, exec_syntax, stop_syntax, pull_syntax, warm_syntax,
	export_syntax, image_syntax, remove_syntax, prune_syntax, publish_syntax, retire_syntax,
	overlay_syntax, merge_syntax, doctor_syntax;
extern const struct syntax sign_syntax, verify_syntax, login_syntax, logout_syntax;
