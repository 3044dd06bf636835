#include "launcher/recipes/distributions.h"

#include "runtime/base/path.h"
#include "runtime/base/quoting.h"
#include "runtime/base/text.h"

#define VERSION_MARK "%{OSVERSION}"

/* The packages are those that Apptainer installs. debootstrap copies two files of the host's. */
static const char debootstrap_script[] =
	"if ! command -v debootstrap >/dev/null; then\n"
	"  echo \"This host has no debootstrap. Start from the same release with Bootstrap: docker "
	"and\" \\\n"
	"    \"From: debian:$version or ubuntu:$version, and install any Include: in %post.\" >&2\n"
	"  exit 127\n"
	"fi\n"
	"for name; do include=$include,$name; done\n"
	"debootstrap --variant=minbase --exclude=openssl,udev,debconf-i18n,e2fsprogs \\\n"
	"  --include=\"apt$include\" --arch=\"$architecture\" \"$version\" \"$root\" \"$mirror\" "
	"||\n"
	"  { tail -n 20 \"$root/debootstrap/debootstrap.log\" >&2; exit 1; }\n"
	"rm -f \"$root\"/var/cache/apt/archives/*.deb \"$root/etc/hostname\" "
	"\"$root/etc/resolv.conf\"\n"
	"touch \"$root/etc/hostname\" \"$root/etc/resolv.conf\"\n";

/* Debian's rpm keeps its database in the home, where the image's own rpm would not find it. */
static const char dnf_script[] =
	"if ! dnf=$(command -v dnf || command -v yum); then\n"
	"  echo \"This host has neither dnf nor yum. Start from the same release with Bootstrap: "
	"docker,\" \\\n"
	"    \"as in From: almalinux:9, and install any Include: in %post.\" >&2\n"
	"  exit 127\n"
	"fi\n"
	"export HOME=/tmp\n"
	"case $(rpm --eval '%{_dbpath}') in\n"
	"/var/lib/rpm | /usr/lib/sysimage/rpm) ;;\n"
	"*) echo '%_dbpath /var/lib/rpm' >/tmp/.rpmmacros ;;\n"
	"esac\n"
	"[ -n \"$GPG\" ] || echo \"The packages' signatures are not checked, as GPG names no "
	"key.\" >&2\n"
	"repository() {\n"
	"  printf '[%s]\\nname=%s\\nbaseurl=%s\\n' \"$1\" \"$1\" \"$2\"\n"
	"  if [ -n \"$GPG\" ]; then printf 'gpgcheck=1\\ngpgkey=%s\\n' \"$GPG\"; else echo "
	"gpgcheck=0; fi\n"
	"}\n"
	"{\n"
	"  printf "
	"'[main]\\ncachedir=/var/cache/bootstrap\\nreposdir=/dev/null\\nskip_if_unavailable=0\\n'\n"
	"  repository base \"$mirror\"\n"
	"  [ -z \"$updates\" ] || repository updates \"$updates\"\n"
	"} >/tmp/bootstrap.conf\n"
	"\"$dnf\" --noplugins -y -c /tmp/bootstrap.conf --installroot \"$root\" "
	"--releasever=\"${version:-0}\" \\\n"
	"  ${option:+--setopt \"$option\"} install /etc/redhat-release coreutils \"$@\"\n"
	"rm -rf \"$root/var/cache/bootstrap\"\n";

static const char *find_mark(const char *url)
{
	return url ? strcasestr(url, VERSION_MARK) : NULL;
}

bool distribution_names_version(const struct distribution *wanted)
{
	return find_mark(wanted->mirror) || find_mark(wanted->updates);
}

static const char *with_version(const char *url, const char *version)
{
	struct words pieces = { 0 };

	for (const char *mark; (mark = find_mark(url)); url = mark + strlen(VERSION_MARK))
		words_add(&pieces, text_span(url, (size_t)(mark - url)), version);
	words_add(&pieces, url);
	return text_join(&pieces, "");
}

static const char *quoted(const char *text)
{
	return text_single_quoted(text ? text : "");
}

/* Returns what is certain of a local mirror's path, in which dnf may expand variables. */
static const char *directory_of(const char *url)
{
	const char *path = after(url, "file://");

	if (!path)
		return NULL;
	return strchr(path, '$') ? path_parent(format("%sx", text_before(path, "$"))) : path;
}

static struct build_step step_for(const char *tool, const char *script,
				  const struct distribution *wanted, const char *origin)
{
	const char *mirror = with_version(wanted->mirror, wanted->version),
		   *updates = with_version(wanted->updates, wanted->version);
	const char *list = text_replace(
		text_replace(wanted->packages ? wanted->packages : "", ",", " "), "\t", " ");
	struct words names = text_split(list, ' '), packages = { 0 },
		     platform = text_split(wanted->platform ? wanted->platform : "", '/');
	struct build_action action = { ACTION_BOOTSTRAP, format("%s: %s", origin, tool),
				       .interpreter = { 0 } };
	struct build_step step = { STEP_SECTIONS, origin,
				   .text = format("%s from %s", tool,
						  text_without_url_secrets(mirror)) };

	list_each (name, &names)
		if (**name)
			list_add(&packages, *name);
	words_add(&action.interpreter, "/bin/sh", "-e");
	words_add(&action.host_paths, directory_of(mirror), directory_of(updates));
	action.text = format(
		"PATH=$PATH:/usr/sbin:/sbin root=" HOST_JOB_ROOT " include=\n"
		"mirror=%s updates=%s version=%s option=%s architecture=%s\nset -- %s\n%s",
		quoted(mirror), quoted(updates), quoted(wanted->version),
		quoted(wanted->dnf_option), quoted(platform.count > 1 ? platform.items[1] : NULL),
		text_shell_line(&packages), script);
	list_add(&step.actions, action);
	return step;
}

struct build_step debootstrap_step(const struct distribution *wanted, const char *origin)
{
	return step_for("debootstrap", debootstrap_script, wanted, origin);
}

struct build_step dnf_step(const struct distribution *wanted, const char *origin)
{
	return step_for("dnf", dnf_script, wanted, origin);
}
