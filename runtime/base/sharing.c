#include "runtime/base/sharing.h"

#include <errno.h>
#include <unistd.h>

#include "runtime/base/file.h"
#include "runtime/base/path.h"
#include "runtime/base/text.h"

static bool is_in_home(const char *place)
{
	const char *home = getenv_filled("HOME") ? path_real(getenv_filled("HOME")) : NULL;
	const char *real = path_real(place);

	return home && real && !equal(home, "/") && path_below(real, home);
}

void share_like(const char *place, const char *path)
{
	struct stat model, made;

	if (stat(place, &model) < 0 || (model.st_mode & S_IWOTH) || is_in_home(place) ||
	    lstat(path, &made) < 0 || made.st_uid != geteuid())
		return;

	/* If the group cannot be changed, the file's group gets only the permissions of others. */
	bool has_group = made.st_gid == model.st_gid || chown(path, (uid_t)-1, model.st_gid) == 0;
	mode_t others = model.st_mode & S_IRWXO;
	mode_t mode = S_IRWXU | others | (has_group ? model.st_mode & S_IRWXG : others << 3);

	if (S_ISDIR(made.st_mode))
		mode |= model.st_mode & S_ISGID;
	else if (!(made.st_mode & S_IXUSR))
		mode &= DEFFILEMODE;
	chmod(path, mode);
}

int share_directories(const char *place, const char *path)
{
	if (is_directory(AT_FDCWD, path))
		return 0;
	if (equal(path, place) || !path_below(path, place))
		return make_directories(AT_FDCWD, path, 0777);
	if (share_directories(place, path_parent(path)) < 0 ||
	    make_directories(AT_FDCWD, path, 0777) < 0)
		return -1;
	share_like(place, path);
	return 0;
}
