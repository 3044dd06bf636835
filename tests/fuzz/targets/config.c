/* berth.json, an env file, and a dataset's index, record and manifest. */
#include <stdlib.h>

#include "images/datasets/sums.h"
#include "images/index/catalog.h"
#include "launcher/request/config.h"
#include "launcher/request/env_file.h"
#include "tests/fuzz/harness.h"

static void take_sum(void *context, const struct sums_line *line)
{
	*(size_t *)context += strlen(line->path);
}

void fuzz(struct bytes input)
{
	struct user user = { .identity = { .user = "alice", .home = "/home/alice" } };
	struct dataset_versions versions;
	struct catalog_index index;
	struct words assignments;
	struct config config;
	struct error err;

	setenv("BERTH_CONFIG", input_file("file", input), true);
	config_load(&user, &config, &err);
	env_file_read("file", &assignments, &err);

	make_directories(AT_FDCWD, CATALOG "/set/1", 0700);
	assert(link("file", CATALOG "/" CATALOG_INDEX) == 0 || errno == EEXIST);
	assert(link("file", CATALOG "/set/1/" VERSION_RECORD) == 0 || errno == EEXIST);
	catalog_index_read(".", &index, &err);
	catalog_versions(".", "set", &versions, &err);
	sums_read("file", take_sum, &(size_t){ 0 }, &err);
}
