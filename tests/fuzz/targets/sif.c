/* A file as an image: a SIF's header and scripts, or an archive's members. */
#include "images/sources/open.h"
#include "tests/fuzz/harness.h"

void fuzz(struct bytes input)
{
	struct image_name name = { IMAGE_FILE, "image", .path = input_file("image", input) };
	struct source source;
	struct error err;

	if (source_open(&(struct image_request){ 0 }, &name, open(".", O_LIST), &source, &err) == 0)
		json_format(json_permanent(record_to_json(&source.record)));
}
