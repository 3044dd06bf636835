/* Lists the site's datasets without opening any, since their servers may be down. */
#pragma once

#include "images/index/catalog.h"
#include "launcher/request/config.h"

struct dataset_root {
	const char *path;    /* as configured */
	const char *real;    /* NULL if the root cannot be listed */
	const char *failure; /* the reason, if real is NULL */
	bool is_absent, has_catalog;
};

struct dataset {
	const char *name;
	const char *version; /* NULL unless it was published */
	enum dataset_form form;
	const struct dataset_root *root; /* NULL for a dataset from the config's extra_datasets */
	const char *extra_path;
	unsigned char type; /* DT_*, for a dataset that was not published */
	bool is_pinned;	    /* the version is an earlier choice, and need not be the newest */
};

struct datasets LIST_OF(struct dataset);

struct site_datasets {
	struct LIST_OF(struct dataset_root) roots;
	struct datasets datasets; /* sorted, with retired ones; the first root wins a name clash */
};

void site_datasets_read(const struct config *config, struct site_datasets *site);
/* On failure, the error suggests the nearest name. */
const struct dataset *site_datasets_find(const struct site_datasets *site, const char *name,
					 struct error *err);
/* Returns the path on the host. For a packed dataset it is the directory that holds
 * VERSION_PACK. */
const char *dataset_path(const struct dataset *dataset);
