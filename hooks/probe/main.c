/*
 * The program that berth device test runs in the container, once for each step. It asks for no
 * version of any symbol, so that it runs on the image's own glibc, however old.
 */
#include <string.h>

#include "hooks/probe/cuda.h"
#include "hooks/probe/ibverbs.h"
#include "hooks/probe/kernel.h"
#include "hooks/probe/rocm.h"
#include "hooks/probe/xrt.h"

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int arguments;
		step_function *run;
	} steps[] = {
		{ "present", 1, nodes_present },     { "opens", 1, nodes_open },
		{ "absent", 0, nodes_absent },	     { "reads", 2, attribute_reads },
		{ "drm", 2, drm_answers },	     { "kfd", 1, kfd_answers },
		{ "nvidia", 0, nvidia_answers },     { "rocm-sees", 1, rocm_sees },
		{ "rocm-copies", 0, rocm_copies },   { "cuda-sees", 1, cuda_sees },
		{ "cuda-toolkit", 0, cuda_toolkit }, { "cuda-copies", 0, cuda_copies },
		{ "xrt-sees", 1, xrt_sees },	     { "xrt-copies", 0, xrt_copies },
		{ "verbs-sees", 1, verbs_sees },
	};

	for (size_t i = 0; i < PATTERN_SIZE; i++)
		pattern_sent[i] = (unsigned char)((i * 2654435761U) >> 13 | 1);
	for (size_t i = 0; argc > 1 && i < sizeof steps / sizeof *steps; i++)
		if (strcmp(argv[1], steps[i].name) == 0 && argc - 2 >= steps[i].arguments)
			steps[i].run(argv + 2);
	conclude(NOT_RUN, "the probe has no such step");
}
