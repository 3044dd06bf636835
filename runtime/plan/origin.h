/* Where an entry of the plan came from. Code decides by the kind; the text is only for people. */
#pragma once

enum origin_kind {
	ORIGIN_NONE,
	ORIGIN_BERTH,	      /* every job has it */
	ORIGIN_FEATURE,	      /* berth adds it for a purpose, which the detail names */
	ORIGIN_IMAGE,	      /* the image's config or scripts */
	ORIGIN_HOST,	      /* the detail may say what was left out */
	ORIGIN_WORKDIR,	      /* the working directory */
	ORIGIN_DATASETS,      /* the site's datasets */
	ORIGIN_COMMAND_LINE,  /* the words after the image */
	ORIGIN_OPTION,	      /* the detail is the option */
	ORIGIN_BIND_OPTION,   /* the detail is the value of --bind */
	ORIGIN_CONFIG_FILE,   /* the detail is the file's path */
	ORIGIN_CONFIG_KEY,    /* the detail is the key */
	ORIGIN_HOME_PATHS,    /* the config's home_paths */
	ORIGIN_VARIABLE,      /* the detail is the name of an environment variable */
	ORIGIN_ALLOCATION,    /* a scheduler, an MPI launcher or a cgroup, which the detail names */
	ORIGIN_DEVICE_HOOK,   /* the detail is the kind of device */
	ORIGIN_CDI_FILE,      /* a Container Device Interface file */
	ORIGIN_OCI_HOOK_FILE, /* the detail is the file's path */
	ORIGIN_RECIPE,	      /* the detail is a build recipe's file and line */
	ORIGIN_APPTAINER,     /* Apptainer's behaviour, which berth imitates under that name */
	ORIGIN_KINDS
};

struct origin {
	enum origin_kind kind;
	const char *detail;
};

/* origin_of(ORIGIN_IMAGE), or origin_of(ORIGIN_OPTION, "--memory") */
#define origin_of(...) ((struct origin){ .kind = __VA_ARGS__ })

/* Returns the origin in a user's words, or NULL for ORIGIN_NONE. */
const char *origin_text(struct origin origin);
