/* Reads the catalog of published datasets below a datasets root. See berth-dataset(1). */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/json.h"

/* Catalogs stay on the site's file server, so every later release must read this version. */
enum { CATALOG_VERSION = 1 };

#define CATALOG ".berth"
#define CATALOG_INDEX ".index"
#define CATALOG_INDEX_TITLE "berth-datasets"
/* The files in a version's directory. */
#define VERSION_RECORD "record.json"
#define VERSION_MANIFEST "SHA256SUMS"
#define VERSION_DATA "data"
#define VERSION_PACK "packed.squashfs" /* inside VERSION_DATA */
#define VERSION_RETIRED "retired"
#define VERSION_DELETED "deleted"

enum dataset_form {
	FORM_TREE,
	FORM_PACKED,
	FORM_IN_PLACE, /* adopted, and still at ROOT/NAME */
	FORM_RETIRED,  /* only in the index: all versions are retired */
	FORM_COUNT
};

extern const char *const dataset_form_names[FORM_COUNT];

struct dataset_version {
	const char *root, *name, *version;
	uint64_t sequence;			   /* the order of publishing, from 1 */
	const char *description, *license, *group; /* each may be NULL */
	const char *source, *publisher, *published;
	uint64_t files, bytes;
	bool adopted, retired, deleted;
	enum dataset_form form;
};

struct dataset_versions LIST_OF(struct dataset_version);

/* Checks the name of a dataset or of a version. A name that passes is safe as a file name. */
int catalog_check_name(const char *what, const char *name, struct error *err);
/* Splits NAME[@VERSION]. *version is NULL if the word has no version. */
int catalog_parse_word(const char *word, const char **name, const char **version,
		       struct error *err);

/* Lists the versions, oldest first. The list is empty if the name was never published. */
int catalog_versions(const char *root, const char *name, struct dataset_versions *versions,
		     struct error *err);
/* Returns the newest version that is not retired, or NULL. */
const struct dataset_version *catalog_newest(const struct dataset_versions *versions);
/* Finds a version, retired or not. On failure the error lists the available versions. */
const struct dataset_version *catalog_find(const struct dataset_versions *versions,
					   const char *version, struct error *err);

/* These return a version's directory and its data directory, relative to the datasets root. */
const char *catalog_directory(const char *name, const char *version);
const char *catalog_data(const char *name, const char *version, enum dataset_form form);
/* These return the full paths of a version's manifest, and of its tree or its pack. */
const char *catalog_manifest(const struct dataset_version *version);
const char *catalog_contents(const struct dataset_version *version);
json_t *catalog_record(const struct dataset_version *version);

/*
 * The index holds the newest version of each dataset, so that a job's start reads only one file. It
 * can be rebuilt from the versions' records.
 */
struct index_line {
	const char *name, *version;
	enum dataset_form form;
};

struct catalog_index LIST_OF(struct index_line);

/* Reads the index, which is sorted by name. err->number is ENOENT if there is no index. */
int catalog_index_read(const char *root, struct catalog_index *index, struct error *err);
struct index_line *catalog_index_find(const struct catalog_index *index, const char *name);
