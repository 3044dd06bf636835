/*
 * berth-overlay does all the work on ext3 overlay files. berth starts it in one of these ways:
 *
 *   check PATH ro|rw|unlocked              prints "scripts" if the layer has /.singularity.d
 *   serve PATH UID GID [WORKSPACE]         serves the layer to a job, whose changes may be kept
 *   programs                               checks that those of e2fsprogs are installed
 *   write PATH WORKSPACE first|later|forced [quiet]
 *   create PATH BYTES sparse|whole root|user [DIRECTORY...]
 *
 * The file is open as standard input, except for create and programs. The reason for a failure goes
 * to standard output. For serve that is a socket, which runtime/root/overlay_files.c describes.
 */
#include <signal.h>
#include <sys/prctl.h>

#include "images/ext3/e2fsprogs.h"
#include "images/ext3/fuse2fs.h"
#include "images/ext3/layout.h"
#include "images/overlay/create.h"
#include "images/overlay/links.h"
#include "images/overlay/serve.h"
#include "images/overlay/write_back.h"
#include "images/sif/table.h"
#include "runtime/base/descriptor.h"
#include "runtime/base/say.h"
#include "runtime/base/scope.h"
#include "runtime/base/text.h"

static struct inner_ids ids_from(char **words)
{
	return (struct inner_ids){ (uid_t)strtoul(words[0], NULL, 10),
				   (gid_t)strtoul(words[1], NULL, 10) };
}

/* Schedulers and workflow engines signal every process of a job, and the job's traps need us. */
static void block_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
}

static void warn_if_signed(const char *path)
{
	struct sif_table table;
	struct error ignored;

	if (sif_table_read(STDIN_FILENO, &table, &ignored) > 0 &&
	    sif_table_count(&table, SIF_SIGNATURE))
		say_error("%s is signed, and a change to its overlay voids the signature; sign it "
			  "again afterwards with berth sign",
			  path);
}

static int verb_check(char **arguments, struct error *err)
{
	scoped(fuse2fs_stop) struct fuse2fs mounted = FUSE2FS_NONE;
	auto_close int upper = -1;
	struct stat status;
	struct ext3 ext3;

	if (ext3_read(STDIN_FILENO, &ext3, err) < 0 ||
	    (!equal(arguments[1], "unlocked") && ext3_check_clean(&ext3, arguments[0], err) < 0))
		return -1;
	if (ext3.is_ext4 && equal(arguments[1], "rw"))
		return fail(err, "it is ext4, and berth writes only to ext3; add :ro");
	if (fuse2fs_mount_read_only(&ext3, &mounted, err) < 0 ||
	    layout_open_upper(mounted.root, &upper, err) < 0)
		return -1;
	if (equal(arguments[1], "rw"))
		warn_if_signed(arguments[0]);
	if (upper >= 0 && fstatat(upper, ".singularity.d", &status, AT_SYMLINK_NOFOLLOW) == 0)
		fputs("scripts", stdout);
	return 0;
}

static int verb_serve(char **arguments, struct error *err)
{
	scoped(fuse2fs_stop) struct fuse2fs mounted = FUSE2FS_NONE;
	auto_close int upper = -1;
	struct ext3 ext3;

	block_signals();
	if (ext3_read(STDIN_FILENO, &ext3, err) < 0 ||
	    fuse2fs_mount_read_only(&ext3, &mounted, err) < 0 ||
	    layout_open_upper(mounted.root, &upper, err) < 0 ||
	    (arguments[3] && upper >= 0 && links_copy_up(&ext3, upper, arguments[3], err) < 0))
		return -1;

	/* If the descriptor does not arrive, the start has failed and berth reports why. */
	int fuse = write_all(STDOUT_FILENO, "", 1) < 0 ? -1 : descriptor_receive(STDOUT_FILENO);

	if (fuse >= 0 &&
	    overlay_serve(&ext3, upper, ids_from(arguments + 1), fuse, STDOUT_FILENO, err) < 0)
		return -1;
	write_all(STDOUT_FILENO, "", 1);
	return 0;
}

static int verb_write(char **arguments, struct error *err)
{
	block_signals();
	/* The name does not contain "berth", so that pkill -9 berth lets the writing finish. */
	prctl(PR_SET_NAME, "overlay-writer");
	verbosity = arguments[3] ? QUIET : NORMAL;

	enum attempt attempt = equal(arguments[2], "first")    ? FIRST_ATTEMPT
			       : equal(arguments[2], "forced") ? FORCED_ATTEMPT
							       : LATER_ATTEMPT;

	return overlay_write_back(STDIN_FILENO, arguments[0], arguments[1], attempt, err);
}

static int verb_programs(char **arguments, struct error *err)
{
	static const char *const programs[] = { "fuse2fs", "e2fsck", "debugfs", "dumpe2fs",
						"mke2fs" };

	(void)arguments;
	array_each (program, programs)
		if (!e2fsprogs_find(*program, err))
			return -1;
	return 0;
}

static int verb_create(char **arguments, struct error *err)
{
	struct new_overlay wanted = { arguments[0], strtoull(arguments[1], NULL, 10),
				      .is_sparse = equal(arguments[2], "sparse"),
				      .is_roots = equal(arguments[3], "root") };

	for (char **directory = arguments + 4; *directory; directory++)
		list_add(&wanted.directories, *directory);
	signal(SIGXFSZ, SIG_IGN);
	return overlay_create(&wanted, err);
}

static const struct verb {
	const char *name;
	int least_arguments;
	int (*run)(char **arguments, struct error *err);
} verbs[] = {
	{ "check", 2, verb_check },	  { "serve", 3, verb_serve },	{ "write", 3, verb_write },
	{ "programs", 0, verb_programs }, { "create", 4, verb_create },
};

int main(int argc, char **argv)
{
	struct error err = { 0 };

	array_each (verb, verbs) {
		if (argc < 2 + verb->least_arguments || !equal(argv[1], verb->name))
			continue;
		descriptors_close_from(STDERR_FILENO + 1);
		if (verb->run(argv + 2, &err) == 0)
			return 0;
		/* berth may have been killed meanwhile. */
		if (write_all(STDOUT_FILENO, err.text, strlen(err.text)) < 0 &&
		    verb->run == verb_write)
			say_error("%s; the changes are still in %s", err.text, argv[3]);
		return STATUS_FAILED;
	}
	say_error("berth-overlay is started by berth; see berth-internals(7)");
	return STATUS_FAILED;
}
