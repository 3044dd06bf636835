/* A Slurm plugin that adds the option --image=IMAGE to srun and sbatch. */
#include <dlfcn.h>
#include <errno.h>
#include <slurm/spank.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The plugin puts "berth run IMAGE" before each task's command, as the user, and does nothing else.
 * Its one argument in plugstack.conf is berth=PATH. */
SPANK_PLUGIN(berth, 1)

/* Slurm has this function since 23.11. */
spank_err_t spank_prepend_task_argv(spank_t spank, int argc, const char *argv[])
	__attribute__((weak));

/* The step that holds a job's adopted ssh sessions. */
#define EXTERN_STEP 0xfffffffc

enum { PREFIX_WORDS = 4 };

static char *image;

static int take_image(int value, const char *argument, int remote)
{
	(void)value;
	(void)remote;
	if (!argument || !*argument) {
		slurm_error("berth: --image needs a value; is a variable unset?");
		return -1;
	}
	free(image);
	image = strdup(argument);
	return image ? 0 : -1;
}

int slurm_spank_init(spank_t spank, int ac, char **av)
{
	static struct spank_option option = {
		"image", "IMAGE", "run each task in IMAGE, by berth run", 1, 0, take_image
	};

	(void)ac;
	(void)av;
	/* In slurmd itself there are no options, and a failure would drain the node. */
	spank_option_register(spank, &option);
	return 0;
}

/* Returns the path from plugstack.conf, or else the berth of this installation. */
static const char *find_berth(int ac, char **av)
{
	Dl_info plugin;
	char *path;

	for (int i = 0; i < ac; i++)
		if (strncmp(av[i], "berth=", strlen("berth=")) == 0)
			return av[i] + strlen("berth=");
	if (!dladdr(&image, &plugin) ||
	    asprintf(&path, "%.*s../../bin/berth",
		     (int)(basename(plugin.dli_fname) - plugin.dli_fname), plugin.dli_fname) < 0)
		return "berth";
	return path;
}

/* An older Slurm cannot be asked to change the command, so the plugin starts it. */
static int exec_task(spank_t spank, const char *const *prefix, int argc, char **argv)
{
	const char **words = calloc((size_t)argc + PREFIX_WORDS + 1, sizeof *words);
	uint64_t mebibytes = 0;
	char **variables;

	/* Slurm sets RLIMIT_RSS only after this plugin has run, and without a cgroup berth has no
	 * other way to learn the memory limit. */
	if (spank_get_item(spank, S_STEP_ALLOC_MEM, &mebibytes) == ESPANK_SUCCESS && mebibytes)
		setrlimit(RLIMIT_RSS, &(struct rlimit){ mebibytes << 20, mebibytes << 20 });
	if (words && spank_get_item(spank, S_JOB_ENV, &variables) == ESPANK_SUCCESS) {
		memcpy(words, prefix, PREFIX_WORDS * sizeof *words);
		memcpy(words + PREFIX_WORDS, argv, (size_t)argc * sizeof *words);
		execve(words[0], (char *const *)words, variables);
	}
	slurm_error("berth: start %s: %s; an administrator can give its path as berth=PATH in "
		    "plugstack.conf",
		    prefix[0], strerror(errno));
	free(words);
	return -1;
}

int slurm_spank_task_init(spank_t spank, int ac, char **av)
{
	uint32_t step = 0;
	char **argv;
	int argc;

	spank_get_item(spank, S_JOB_STEPID, &step);
	if (!image || step == EXTERN_STEP)
		return 0;
	if (spank_get_item(spank, S_JOB_ARGV, &argc, &argv) != ESPANK_SUCCESS || argc < 1)
		return -1;
	/* A job's steps inherit the option, but a step that calls berth itself names its own
	 * image. */
	if (strcmp(basename(argv[0]), "berth") == 0)
		return 0;

	const char *prefix[PREFIX_WORDS] = { find_berth(ac, av), "run", "--", image };

	if (spank_prepend_task_argv)
		return spank_prepend_task_argv(spank, PREFIX_WORDS, prefix) == ESPANK_SUCCESS ? 0
											      : -1;
	return exec_task(spank, prefix, argc, argv);
}
