/* Published datasets as they lie in a datasets' root, for reading. See berth-dataset(1). */
#pragma once

#include "runtime/base/error.h"
#include "runtime/base/json.h"

/* Stored on the site's file server, and so read by every later release. */
enum { CATALOG_VERSION = 1 };

#define CATALOG ".berth"
#define CATALOG_INDEX ".index"
#define CATALOG_INDEX_TITLE "berth-datasets"
/* In a version's directory: */
#define VERSION_RECORD "record.json"
#define VERSION_MANIFEST "SHA256SUMS"
#define VERSION_DATA "data"
#define VERSION_PACK "packed.squashfs" /* in the data */
#define VERSION_RETIRED "retired"
#define VERSION_DELETED "deleted"

enum dataset_form {
	FORM_TREE,
	FORM_PACKED,
	FORM_IN_PLACE, /* adopted, and still at ROOT/NAME */
	FORM_RETIRED,  /* only in the index: no version is on offer */
	FORM_COUNT
};

extern const char *const dataset_form_names[FORM_COUNT];

struct dataset_version {
	const char *root, *name, *version;
	uint64_t sequence;			   /* of publishing, from 1 */
	const char *description, *license, *group; /* each may be NULL */
	const char *source, *publisher, *published;
	uint64_t files, bytes;
	bool adopted, retired, deleted;
	enum dataset_form form;
};

struct dataset_versions LIST_OF(struct dataset_version);

/* For a dataset or a version. Safe as a file name. */
int catalog_check_name(const char *what, const char *name, struct error *err);
/* NAME[@VERSION]; *version is NULL without one. */
int catalog_parse_word(const char *word, const char **name, const char **version,
		       struct error *err);

/* Oldest first; none if the name has never been published. */
int catalog_versions(const char *root, const char *name, struct dataset_versions *versions,
		     struct error *err);
/* NULL if all are retired. */
const struct dataset_version *catalog_newest(const struct dataset_versions *versions);
/* Retired or not. The error names those that there are. */
const struct dataset_version *catalog_find(const struct dataset_versions *versions,
					   const char *version, struct error *err);

/* From the root: the directory of a version, and the one that holds its data. */
const char *catalog_directory(const char *name, const char *version);
const char *catalog_data(const char *name, const char *version, enum dataset_form form);
json_t *catalog_record(const struct dataset_version *version);

/* The newest version of each name, so that a start reads one file. It can be made again. */
struct index_line {
	const char *name, *version;
	enum dataset_form form;
};

struct catalog_index LIST_OF(struct index_line);

/* Sorted by name. ENOENT in err->number if there is none. */
int catalog_index_read(const char *root, struct catalog_index *index, struct error *err);
struct index_line *catalog_index_find(const struct catalog_index *index, const char *name);
