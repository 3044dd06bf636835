/* The table of Apptainer's flags: those that berth honours, and why it refuses the others. */
#pragma once

/* Which verbs take a flag. */
enum {
	ON_TOP = 1,
	ON_ACTION = 2,
	ON_SHELL = 4,
	ON_START = 8,
	ON_STOP = 16,
	ON_LIST = 32,
	ON_PULL = 64,
	ON_PUSH = 128,
	ON_BUILD = 256,
	ON_INSPECT = 512,
	ON_CLEAN = 1024,
	ON_CACHE = 2048,
	ON_HELP = 4096,
	ON_OVERLAY = 1 << 20,
	ON_STATS = 1 << 19,
	ON_SIGN = 1 << 21,
	ON_VERIFY = 1 << 22,
	ON_LOGIN = 1 << 23,
	ON_LOGOUT = 1 << 24,
};

#define JOB (ON_ACTION | ON_START)

/* A variable is used only if its flag was not typed, except for ADDED, which takes both. */
enum shape { SWITCH, VALUE, ADDED };

struct flag {
	const char *name;
	char letter;
	int verbs;
	enum shape shape;
	const char *variables; /* their names, without APPTAINER_ or SINGULARITY_ */
	const char *refusal;
};

/* Ends with a row that has no name. */
extern const struct flag flags[];
