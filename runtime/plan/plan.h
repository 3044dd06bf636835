/*
 * The plan: all that the runtime is told about a job. The launcher builds it, and the runtime
 * reads nothing else. Each entry records where it came from.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "runtime/base/owner_list.h"
#include "runtime/base/words.h"
#include "runtime/plan/origin.h"

enum mount_kind {
	MOUNT_BIND,	   /* source on the host, with the mounts below it */
	MOUNT_DEVICE,	   /* source is a device node on the host */
	MOUNT_SCRATCH,	   /* source is a directory of the job's scratch: thrown away */
	MOUNT_PACK,	   /* source is a path in the packs: "N/PATH" in the Nth, or "" for all */
	MOUNT_ROOT,	   /* the image's root; the job's own is then empty but for the mounts */
	MOUNT_TMPFS,	   /* new and empty */
	MOUNT_PROC,	   /* new, for a PID namespace */
	MOUNT_PTS,	   /* new */
	MOUNT_LINK,	   /* no mount: a symbolic link to source */
	MOUNT_COPY,	   /* no mount: a copy of the host's file, if it has one */
	MOUNT_FILE,	   /* no mount: a file of size bytes, which source holds */
	MOUNT_DIRECTORY,   /* no mount: a writable directory */
	MOUNT_PLACEHOLDER, /* no mount: an unwritable directory, unless the image has one */
};

struct mount {
	enum mount_kind kind;
	const char *source;
	const char *target; /* absolute and normal; the image's links are followed */
	struct origin origin;
	size_t size;
	mode_t mode; /* of a MOUNT_FILE; 0 stands for 0644 */
	/*
	 * If there are libraries, the MOUNT_FILE is an ld.so.cache that lists them first. The rest
	 * comes from the image's cache, or from the host's file at source if that is set.
	 */
	struct words libraries;
	bool is_file;
	bool read_only;
	bool is_unlistable;   /* it replaces a dead bind, and must not look empty */
	bool unless_in_image; /* left out if the image has the target */
	bool needs_parent;    /* left out unless the image has the target's directory */
	bool keeps_image;     /* the image's files there stay visible; see mounts.h */
	bool has_owners; /* the bind is of berth's own files, so root emulation records owners */
	bool writable_parents; /* the parents that berth has to create are writable */
};

/* Weakest first. */
enum precedence {
	FROM_HOST,
	FROM_DEFAULT, /* berth's value for a variable that nobody else has set */
	FROM_IMAGE,
	FROM_BERTH,
	FROM_CONFIG,
	FROM_SCHEDULER,
	FROM_HOOK,
	FROM_ENV_FILE,
	FROM_FLAG
};

struct variable {
	const char *name;
	const char *value; /* NULL: unset */
	enum precedence precedence;
	struct origin origin;
};

struct identity {
	uid_t uid;
	gid_t gid;
	const char *user;
	const char *group;
	const char *home;
	const char *full_name, *shell; /* from the host's account; or NULL */
	bool as_root;		       /* the job sees itself as uid and gid 0 */
	/* With as_root, the command starts as this USER[:GROUP] of the image. It may be NULL. */
	const char *image_user;
};

static inline uid_t inner_uid(const struct identity *identity)
{
	return identity->as_root ? 0 : identity->uid;
}

static inline gid_t inner_gid(const struct identity *identity)
{
	return identity->as_root ? 0 : identity->gid;
}

enum enforcer { BY_WATCHDOG, BY_CGROUP, BY_AFFINITY, BY_SCHEDULER, BY_NOBODY };

struct limit {
	double value; /* 0: none */
	struct origin origin;
	enum enforcer enforcer;
};

struct limits {
	struct limit seconds, grace_seconds, memory_bytes, cpus;
	struct limit deadline; /* when the scheduler ends the job, in Unix time */
	unsigned first_cpu;    /* an index among the CPUs that berth may use */
	bool memory_is_shared; /* the limit is for all the step's ranks on this node */
	const char *cgroup;    /* the cgroup that counts the job's OOM kills, or NULL */
};

/* Tasks that a scheduler or an MPI launcher has started side by side on this node. */
struct step {
	const char *name; /* NULL: the job is alone */
	unsigned rank, ranks;
};

enum hook_stage {
	STAGE_PRESTART,
	STAGE_CREATE_RUNTIME,
	STAGE_CREATE_CONTAINER,
	STAGE_START_CONTAINER,
	STAGE_POSTSTART,
	STAGE_POSTSTOP,
	STAGE_COUNT
};

struct oci_hook {
	enum hook_stage stage;
	const char *path;
	struct words args, env;
	double seconds;
	struct origin origin;
};

struct annotation {
	const char *key, *value;
};

/* A squashfs beside the image. Packs are numbered from 1, and are opened when first used. */
struct pack {
	const char *path;
	uint64_t offset;
};

/* A layer that is stacked on the image: a directory, a pack by its number, or an ext3 file. */
struct overlay {
	const char *path;
	size_t pack;
	bool is_ext3;
	int file;	 /* the ext3 file, which is held open and locked */
	bool is_written; /* the launcher stores the job's changes in the ext3 file afterwards */
};

/* A copy as by cp -r, within the job's view. */
struct copy_op {
	const char *source; /* a pattern; or, with whole, a directory whose entries are meant */
	const char *destination;
	bool whole;
	bool keeps_paths; /* each source keeps its path below the destination */
	bool append;	  /* the source is appended to the destination */
	struct origin origin;
};

struct overlays LIST_OF(struct overlay);
struct copy_ops LIST_OF(struct copy_op);
struct commands LIST_OF(struct words);
struct packs LIST_OF(struct pack);
struct oci_hooks LIST_OF(struct oci_hook);
struct annotations LIST_OF(struct annotation);
struct mounts LIST_OF(struct mount);

/* Change it only through environment.h, which keeps the index. */
struct environment {
	struct variable *items;
	size_t count;
	uint32_t *index; /* a hash table, by name, of positions in items */
	size_t index_size;
};

struct entrypoint {
	struct words words;    /* these go before the command */
	const char *directory; /* where its relative paths start; or NULL */
	bool takes_job_script; /* the command is the user's, and not the image's own */
};

/* The text is printed at the start, unless the job finds something at the path. */
struct path_hint {
	const char *path, *text;
};

struct path_hints LIST_OF(struct path_hint);

/* Where the command starts in place of the working directory. */
struct start {
	const char *directory; /* NULL if it starts in the working directory */
	struct origin origin;
	bool unless_empty;
};

/* Which of the files that a job writes outside its binds are kept afterwards. */
enum keeping { KEEP_NOTHING, KEEP_RESULTS, KEEP_ALL };

/* The job sees text in place of the file at path, if that is on the host's file system. */
struct script_cover {
	const char *path; /* NULL: nothing is covered */
	const char *text;
	dev_t device; /* of that file system; 0 stands for any */
};

struct plan_root {
	const char *path; /* a directory, or a file that holds a squashfs */
	bool is_file;
	int file;		  /* the file is held open, so that replacing it changes nothing */
	uint64_t offset;	  /* where the squashfs starts in the file */
	bool read_only;		  /* there is no throw-away overlay */
	bool adds_scripts;	  /* an overlay or a bind brings scripts to /.singularity.d */
	bool run_env_scripts;	  /* the scripts in /.singularity.d/env need a shell */
	const char *user, *home;  /* the image's own user, as far as its config says */
	struct owner_list owners; /* for root emulation, if the image has no attributes for them */
	/* Directories that repeat files of the image. They lie on it, and any may be left out. */
	struct words hot_layers;
	struct overlays overlays;   /* the lowest comes first */
	const char *overlay_server; /* the program that serves the ext3 overlays */
	bool is_sandbox;	    /* the job changes the directory at path itself */
	const char *upper, *work;   /* where changes persist; if NULL, they go to scratch */
	const char *workspace;	    /* set if the changes are to be saved; see workspace.h */
	/* As in Docker, a lower directory is moved even from under a process that is in it. */
	bool moves_used_directories;
};

/* berth run --dry-run prints every member that is not a descriptor; see plan_document.c. */
struct plan {
	struct plan_root root;
	struct packs packs;
	/* The program that serves the packs, and a root that is a file, through FUSE. */
	const char *server;
	struct words server_settings; /* its arguments for the node's cache and the profiles */
	struct image_server *started_server; /* if it is set, the job takes this server over */
	const char *scratch;		     /* where the job's own scratch directory is made */
	enum keeping keeping;
	/* What the job writes below these, outside any bind, is copied to the host afterwards. */
	struct words home_paths;
	struct mounts mounts;

	struct environment environment;
	struct words
		unset_variables; /* patterns, which also apply to what the image's scripts set */
	/* A locale of the host that the image lacks is replaced by one that the image has. */
	bool adapts_locale;
	const char *app; /* the SCIF app whose variables the job gets, or NULL */
	/* A shell runs this after the image's scripts; the job gets what it exports. */
	const char *late_script;
	struct words more_path; /* appended to PATH after the image's scripts have run */

	struct oci_hooks hooks;
	struct annotations annotations; /* for the OCI hooks */
	struct copy_ops copy_ops;	/* these run before the command, which may then be empty */
	/* Each is covered by a copy that has an execute bit and no CRLF. */
	struct words scripts_to_repair;
	struct script_cover frozen_script;
	struct path_hints hints;

	struct entrypoint entrypoint;
	struct words command;
	struct commands choices; /* if there are any, the first that the image has is the command */
	bool is_shell;		 /* an interactive shell ignores SIGTERM, so it gets SIGHUP */
	bool outlives_command;	 /* the job goes on after the command, until it is told to end */
	struct origin command_origin;
	const char *directory;
	struct start start;
	struct words other_directories; /* these are tried if the directory does not exist */

	const char *hostname; /* for a UTS namespace, or NULL */
	/* The name of the init of a PID namespace. If NULL, the command is the first process. */
	const char *init_name;
	struct identity identity;
	int namespaces; /* CLONE_NEW*, besides the user and mount namespaces */
	struct step step;
	struct limits limits;
	int job_state;	     /* see job_state.h; it may be -1 */
	bool measure_memory; /* the peak is sampled even without a limit */
	bool preflight;	     /* everything is done except the exec of the command */
};

static inline struct words plan_whole_command(const struct plan *plan)
{
	struct words words = { 0 };

	words_append(&words, &plan->entrypoint.words);
	words_append(&words, &plan->command);
	return words;
}
