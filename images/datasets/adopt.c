#include "images/datasets/adopt.h"

#include "images/datasets/read_only.h"

static int add_up(void *unused, struct item *item, struct error *err)
{
	(void)unused;
	return sum_of_stream(item->contents, &item->sum, err);
}

int dataset_adopt(struct census *census, struct error *err)
{
	if (dataset_check_owners(census->source, err) < 0)
		return -1;
	return census_take(census, &(struct receiver){ .take = add_up }, "reading", err);
}
