#include "hooks/probe/ibverbs.h"

#include <string.h>

void verbs_sees(char **arguments)
{
	void *verbs = library_open("libibverbs.so.1", "");

	if (!verbs)
		conclude(NOT_RUN, "the image has no libibverbs");

	IMPORT(verbs, void **, ibv_get_device_list, (int *));
	IMPORT(verbs, const char *, ibv_get_device_name, (void *));
	int count = 0;
	void **adapters = ibv_get_device_list(&count);

	if (!adapters || count != 1)
		conclude(FAILED, "libibverbs sees %d adapters, and not one", count);

	const char *name = ibv_get_device_name(adapters[0]);

	conclude(strcmp(name, arguments[0]) == 0 ? PASSED : FAILED, "libibverbs sees %s alone",
		 name);
}
