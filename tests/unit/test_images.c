/* Unit tests for image names, the choice of plain HTTP, SIF scripts and LZO. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "images/index/reference.h"
#include "images/registry/http.h"
#include "images/sif/shell.h"
#include "images/squashfs/lzo.h"
#include "runtime/base/text.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

TEST(references_get_dockers_defaults)
{
	static const char *const rows[][2] = {
		{ "python", "docker.io/library/python:latest" },
		{ "python:3.12", "docker.io/library/python:3.12" },
		{ "rocm/pytorch", "docker.io/rocm/pytorch:latest" },
		{ "index.docker.io/python", "docker.io/library/python:latest" },
		{ "NVCR.io/nvidia/cuda:12", "nvcr.io/nvidia/cuda:12" },
		{ "localhost/a", "localhost/a:latest" },
		{ "host:5000/a/b", "host:5000/a/b:latest" },
		{ "[::1]:5000/a", "[::1]:5000/a:latest" },
		{ "a.b/c:tag@sha256:" HEX, "a.b/c@sha256:" HEX },
	};
	static const char *const bad[] = { "",	   "Python",	 "a//b", "a/../b", "a:",
					   "a:-b", "a@sha256:1", "a b",	 "a?x",	   "me:pw@a.b/c" };
	struct reference name;
	struct error err;

	array_each (row, rows)
		CHECK(reference_parse((*row)[0], NULL, &name, &err) == 0 &&
			      equal(name.text, (*row)[1]),
		      "%s", (*row)[0]);
	array_each (text, bad)
		CHECK(reference_parse(*text, NULL, &name, &err) < 0 && !strstr(err.text, "pw"),
		      "%s", *text);
}

TEST(plain_http_is_for_loopback_and_for_hosts_that_were_named)
{
	static const char *const allowed[] = { "https://a.test/", "http://127.0.0.1:5000/",
					       "http://localhost/", "http://[::1]/",
					       "http://lab.test:5000/" };
	static const char *const refused[] = {
		"http://a.test/",   "http://127.0.0.1.a.test/", "http://localhost@a.test/",
		"http://lab.test/", "file:///etc/passwd",	"ftp://localhost/"
	};
	struct image_request settings = { .plain_http_hosts = words_of("lab.test:5000") };

	array_each (url, allowed)
		CHECK(url_is_allowed(&settings, *url), "%s", *url);
	array_each (url, refused)
		CHECK(!url_is_allowed(&settings, *url), "%s", *url);
}

TEST(simple_scripts_are_read_as_a_shell_would)
{
	static const char *const rows[][2] = {
		{ "export A=1 # note", "1" },
		{ "B='x y'; A=$B:${C}z\nexport A", "x y:z" },
		{ "export A=\"${A:-\"q\\\"\\$\"}\"", "q\"$" },
		{ "export A=one\\\ntwo", "onetwo" },
		{ "if [ -z \"$B\" ]; then\nA=empty\nelse\nA=full\nfi", "empty" },
		{ "A=1\nif test -n \"${B:-}\"; then\nif [ -f x ]; "
		  "then\nexit\nelse\nA=2\nfi\nA=3\nfi",
		  "1" },
	};
	static const char *const for_a_shell[] = {
		"A=$(date)", "A=`date`", ". /opt/env",	   "A=$HOME/x",	 "A=~/x",
		"A=${B#x}",  "A='open",	 "A=1 cmd",	   "A=1 && B=2", "if [ -f x ]; then\nfi",
		"fi",	     "A=$1",	 "export A=1 B=$A"
	};

	array_each (row, rows) {
		struct shell shell = { 0 };

		CHECK(shell_run(&shell, (*row)[0]) &&
			      equal(shell_variable(&shell, "A")->value, (*row)[1]),
		      "%s", (*row)[0]);
	}
	array_each (script, for_a_shell)
		CHECK(!shell_run(&(struct shell){ 0 }, *script), "%s", *script);
}

TEST(lzo_keeps_within_its_buffers_whatever_it_is_given)
{
	static const uint8_t repeated[] = { 17 + 4, 'a', 'b', 'c', 'd', 0xec, 0, 0x11, 0, 0 };
	uint8_t input[64], output[256];
	unsigned seed = 1;

	assert_int_equal(lzo_decode(repeated, sizeof repeated, output, sizeof output), 12);
	assert_memory_equal(output, "abcdabcdabcd", 12);
	assert_int_equal(lzo_decode(repeated, sizeof repeated, output, 11), -1);
	assert_int_equal(lzo_decode(repeated, sizeof repeated - 1, output, sizeof output), -1);
	for (int round = 0; round < 20000; round++) {
		array_each (byte, input)
			*byte = (uint8_t)(rand_r(&seed) % 3 ? rand_r(&seed) % 40 : rand_r(&seed));
		assert_true(lzo_decode(input, sizeof input, output, sizeof output) <=
			    (ssize_t)sizeof output);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(references_get_dockers_defaults),
		cmocka_unit_test(plain_http_is_for_loopback_and_for_hosts_that_were_named),
		cmocka_unit_test(simple_scripts_are_read_as_a_shell_would),
		cmocka_unit_test(lzo_keeps_within_its_buffers_whatever_it_is_given),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
