/* A read profile: reading it, following its traces, and adding a job to it. */
#include <libdeflate.h>
#include <sys/stat.h>

#include "images/caching/follower.h"
#include "images/caching/profile.h"
#include "tests/fuzz/harness.h"

enum { CRC_AT = 8, BODY_AT = 12 };

/* The checksum is put right, as a stranger would do. */
static void write_profile(struct bytes input)
{
	if (input.size >= BODY_AT) {
		uint32_t crc = libdeflate_crc32(0, input.data + BODY_AT, input.size - BODY_AT);

		memcpy(input.data + CRC_AT, &crc, sizeof crc);
	}
	mkdir("profiles", 0700);
	input_file("profiles/0000000000000000.v1", input);
}

static void follow(struct trace trace, struct trace job)
{
	struct follower follower = follower_new(trace, &(struct inode_set){ 0 });

	for (size_t at = 0; at < job.count; at++) {
		follower_advance(&follower, &job.reads[at]);
		assert(follower_horizon(&follower) <= follower.count);
	}
	follower_free(&follower);
}

void fuzz(struct bytes input)
{
	static const struct block_read JOB[64] = { { .inode = 1, .where = 96 } };
	struct words libraries = { 0 };

	words_add(&libraries, ".");
	write_profile(input);

	scoped(profile_free) struct profile profile = profile_read(&libraries, 0);

	for (size_t i = 0; i < profile.count; i++)
		follow(profile.traces[i], profile.traces[0]);
	profile_add(&libraries, 0, (struct trace){ JOB, sizeof JOB / sizeof *JOB },
		    &(struct inode_set){ 0 });
}
