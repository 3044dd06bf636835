#include "images/datasets/adopt.h"

#include "images/datasets/read_only.h"

static int hash_file(void *unused, struct item *item, struct error *err)
{
	(void)unused;
	return sum_of_stream(item->contents, &item->sum, err);
}

int dataset_adopt(struct manifest_builder *builder, struct error *err)
{
	if (dataset_check_owners(builder->source, err) < 0)
		return -1;
	return manifest_builder_run(builder, &(struct item_handlers){ .process = hash_file },
				    "reading", err);
}
