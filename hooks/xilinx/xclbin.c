#include "hooks/xilinx/xclbin.h"

#include <ctype.h>
#include <libfdt.h>

#include "runtime/base/scope.h"
#include "runtime/base/text.h"

enum {
	SECTIONS_MAX = 65536,
	PARTITION_METADATA = 20,
	DEVICE_TREE_MAX = 16 << 20,
	OLDEST_TREE = 16
};
enum { HARDWARE_EMULATION = 4, SOFTWARE_EMULATION = 5, HARDWARE_EMULATION_PARTIAL = 6 };

/* The format is little-endian, like the machines that berth runs on. */
struct header {
	char magic[8];
	char signature_and_key[296];
	uint64_t length, created, rom_timestamp;
	uint16_t patch;
	uint8_t major, minor;
	uint16_t mode, actions;
	/* Before XRT 2.15 this field had another meaning. */
	uint8_t interface[16];
	char platform[64];
	char uuid[16], debug_name[16];
	uint32_t section_count;
};

struct section {
	uint32_t kind;
	char name[16];
	uint64_t offset, size;
};

_Static_assert(sizeof(struct header) == 456 && sizeof(struct section) == 40,
	       "as in XRT's xclbin.h");

const char *uuid_normal(const char *text)
{
	char *normal = text_copy(text), *end = normal;

	for (; *text; text++)
		if (isxdigit((unsigned char)*text))
			*end++ = (char)tolower((unsigned char)*text);
	*end = 0;
	return normal;
}

const char *board_in(const char *name)
{
	char *rest = text_copy(name);

	for (char *c = rest; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	while (rest) {
		const char *word = strsep(&rest, "_:-. ");

		if (text_matches(word, "u[0-9][0-9]* v[0-9][0-9]* v[ce][ku][0-9]* zcu[0-9]*") &&
		    !text_matches(word, "*[!a-z0-9]*"))
			return word;
	}
	return NULL;
}

static int read_device_tree(int fd, const struct section *section, struct xclbin *xclbin,
			    struct error *err)
{
	bool plausible =
		section->size >= sizeof(struct fdt_header) && section->size <= DEVICE_TREE_MAX;
	auto_free void *tree = plausible ? allocate(section->size) : NULL;
	int node, length;

	/* libfdt 1.6 crashes on the root's name in a tree that claims an older version. */
	if (!tree || read_all_at(fd, tree, section->size, section->offset) < 0 ||
	    fdt_version(tree) < OLDEST_TREE || fdt_check_full(tree, section->size) < 0)
		return fail(err, "its partition metadata is damaged; build or copy it again");

	int interfaces = fdt_path_offset(tree, "/interfaces");

	if (interfaces < 0)
		return 0;
	fdt_for_each_subnode(node, tree, interfaces)
	{
		const char *uuid = fdt_getprop(tree, node, "interface_uuid", &length);

		if (uuid)
			list_add(&xclbin->interfaces, uuid_normal(text_span(uuid, (size_t)length)));
	}
	return 0;
}

static void take_header_interface(const struct header *header, struct xclbin *xclbin)
{
	const char *hex = "";

	array_each (byte, header->interface)
		hex = format("%s%02x", hex, *byte);
	if ((header->major << 8 | header->minor) >= (2 << 8 | 15) && hex[strspn(hex, "0")])
		list_add(&xclbin->interfaces, hex);
}

static int fail_truncated(uint64_t size, uint64_t wanted, struct error *err)
{
	return fail(err, "it is truncated, to %llu of at least %llu bytes; copy it again",
		    (unsigned long long)size, (unsigned long long)wanted);
}

int xclbin_read(int fd, struct xclbin *xclbin, struct error *err)
{
	static const char magic[] = "xclbin2";
	struct header header;
	struct stat status;
	ssize_t got = fstat(fd, &status) < 0 ? -1 : pread(fd, &header, sizeof header, 0);

	if (got < 0)
		return fail_errno(err, "read it");

	uint64_t size = (uint64_t)status.st_size;

	if (memcmp(header.magic, magic, (size_t)got < sizeof magic ? (size_t)got : sizeof magic) !=
	    0)
		return fail(err,
			    "it is no xclbin, as it does not start with %s; name the file that v++ "
			    "--link wrote",
			    magic);
	if ((size_t)got < sizeof header)
		return fail_truncated(size, sizeof header, err);
	if (header.length > size)
		return fail_truncated(size, header.length, err);
	*xclbin = (struct xclbin){ .platform = text_span(header.platform, sizeof header.platform) };
	if (header.mode >= HARDWARE_EMULATION && header.mode <= HARDWARE_EMULATION_PARTIAL)
		xclbin->emulation = header.mode == SOFTWARE_EMULATION ? "sw_emu" : "hw_emu";

	bool has_tree = false;

	for (uint32_t i = 0; i < header.section_count; i++) {
		struct section section;

		if (i == SECTIONS_MAX ||
		    read_all_at(fd, &section, sizeof section, sizeof header + i * sizeof section) <
			    0 ||
		    section.offset > size || section.size > size - section.offset)
			return fail(err,
				    "its table of sections is damaged; build or copy it again");
		if (section.kind == PARTITION_METADATA && !has_tree) {
			has_tree = true;
			if (read_device_tree(fd, &section, xclbin, err) < 0)
				return -1;
		}
	}
	if (!xclbin->interfaces.count)
		take_header_interface(&header, xclbin);
	return 0;
}
