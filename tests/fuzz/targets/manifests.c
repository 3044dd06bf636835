/* A layout's index.json, Docker's manifest.json, and blobs whose digests are 1, 2 and so on. */
#include "images/sources/saved.h"
#include "tests/fuzz/harness.h"

enum { BLOBS = 4 };

struct stream *__wrap_stream_verified(struct stream *inner, const char *digest);

struct stream *__wrap_stream_verified(struct stream *inner, const char *digest)
{
	(void)digest;
	return inner;
}

void fuzz(struct bytes input)
{
	struct words documents = input_words(input);
	struct image_name name = { IMAGE_LAYOUT, "image", .path = ".",
				   .tag = input.size % 4 ? NULL : "app" };
	struct source source = { &name, .record = { .key = "key", .reference = "image" } };
	struct image_record again;
	struct error err;

	make_directories(AT_FDCWD, "blobs/sha256", 0700);
	for (size_t i = 0; i < 2 + BLOBS; i++) {
		const char *path = i == 0   ? "index.json"
				   : i == 1 ? "manifest.json"
					    : format("blobs/sha256/%064zu", i - 1);

		unlink(path);
		if (i < documents.count && *documents.items[i])
			input_file(path, input_from_text(documents.items[i]));
	}
	record_read(AT_FDCWD, "index.json", &again);
	if (saved_image_open(bundle_from_directory("."), NULL, &source, &err) == 0 &&
	    record_from_json(json_permanent(record_to_json(&source.record)), &again, &err) < 0)
		abort();
}
