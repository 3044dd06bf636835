#include "launcher/request/option_hints.h"

#include "runtime/base/text.h"

struct option_hint {
	const char *words, *advice;
};

static const struct option_hint from_schedulers[] = {
	{ "--mem", "berth's form is --memory SIZE" },
	{ "-p --partition", "berth's form is --queue NAME" },
	{ "-A", "berth's form is --account NAME" },
	{ "-J --job-name", "berth's form is --name NAME" },
	{ "-N", "berth's form is --nodes N" },
	{ "-n --ntasks", "berth's form is --tasks N" },
	{ "-c --cpus-per-task", "berth's form is --cpus N" },
	{ "-t", "berth's form is --time TIME" },
	{ "-a", "berth's form is --array INDICES" },
	{ "-W", "berth's form is --wait" },
	{ "-G --gres", "berth's form is --gpus [MODEL:]COUNT, or --fpgas" },
	{ "-C -d -l -o --constraint --dependency --error --exclusive --mail-* --mem-per-* --output "
	  "--qos",
	  "pass the scheduler's own options with --native, as in --native=--qos=long" },
};

static const struct option_hint hints[] = {
	{ "-B --mount --volume", "berth's form is --bind SRC[:DST[:ro]], or -b" },
	{ "--nv --nvccli --rocm --runtime", "berth's form is --gpus all" },
	{ "-f --fakeroot", "berth's form is --root; a build always has it" },
	{ "-F --force", "leave it out: a file is replaced, once the new one is whole" },
	{ "-T --notest", "berth's form is --no-test" },
	{ "--sandbox",
	  "berth builds only SIFs; to change one, use berth shell --root --save FILE" },
	{ "--cleanenv", "berth's form is --clean-env" },
	{ "-H", "berth's form is --home" },
	{ "--no-home -c --contain", "leave it out: the home is hidden unless you give --home" },
	{ "-C --containall --compat", "berth's form is --clean-env --unshare pid,ipc" },
	{ "--cwd", "berth's form is --pwd DIR" },
	{ "-W", "berth's form is --workdir DIR, or -w" },
	{ "-p -P --publish*",
	  "leave it out: the job is on the host's network, so its ports are the host's" },
	{ "--pid", "berth's form is --unshare pid" },
	{ "-n --net --network --ipc --uts", "berth's form is --unshare net,ipc,uts" },
	{ "--writable --writable-tmpfs", "leave it out: the root is writable, and thrown away" },
	{ "-i -t --interactive --tty --rm", "leave it out: berth always does that" },
	{ "-u --user --userns", "leave it out: the job runs as you" },
	{ "-m", "berth's form is --memory SIZE" },
	{ "--entrypoint", "name the command after IMAGE, or give --use-entrypoint" },
	{ "--no-https --nohttps --tls-verify", "berth's form is --plain-http" },
	{ "--name --dir", "for a pull, berth's form is -o FILE" },
	{ "instance",
	  "berth's form is berth run --detach --name NAME, and then ps, exec and stop" },
	{ "verify", "berth's form is berth image verify --key FILE IMAGE" },
	{ "registry remote", "berth's form is berth login REGISTRY" },
	{ "--password", "other users could read it there; use --password-stdin" },
	{ "--keyidx --keyless",
	  "berth does not support PGP or keyless signatures; give --key FILE" },
	{ "kill", "berth's form is berth stop JOB" },
	{ "images cache", "berth's form is berth image list" },
	{ "inspect", "berth's form is berth image inspect IMAGE" },
	{ "rmi rm", "berth's form is berth image remove IMAGE" },
};

static const char *look_up(const char *word, const struct option_hint *table, size_t count)
{
	for (const struct option_hint *option_hint = table; option_hint < table + count;
	     option_hint++)
		if (text_matches(word, option_hint->words))
			return option_hint->advice;
	return NULL;
}

const char *option_hint_for(const char *word)
{
	return look_up(word, hints, COUNT(hints));
}

const char *option_hint_for_submit(const char *word)
{
	const char *advice = look_up(word, from_schedulers, COUNT(from_schedulers));

	return advice ? advice : option_hint_for(word);
}
