/* The datasets that the site offers. Listing them looks into none, as its server may be down. */
#pragma once

#include "images/index/catalog.h"
#include "launcher/request/config.h"

struct dataset_root {
	const char *path;    /* as configured */
	const char *real;    /* NULL if it cannot be listed, and then: */
	const char *failure; /* why */
	bool is_absent, has_catalog;
};

struct dataset {
	const char *name;
	const char *version; /* NULL unless it was published */
	enum dataset_form form;
	const struct dataset_root *root; /* NULL for one that config names, and then: */
	const char *extra_path;
	unsigned char type; /* DT_*, of one that was put there by hand */
};

struct datasets LIST_OF(struct dataset);

struct site_datasets {
	struct LIST_OF(struct dataset_root) roots;
	struct datasets
		datasets; /* sorted, retired ones too; of two with one name, the first root's */
};

void site_datasets_read(const struct config *config, struct site_datasets *site);
/* The error has the nearest name. */
const struct dataset *site_datasets_find(const struct site_datasets *site, const char *name,
					 struct error *err);
/* On the host. That of a packed one holds VERSION_PACK. */
const char *dataset_path(const struct dataset *dataset);
