/* Explains why the kernel would not start a program, where errno alone is misleading. */
#pragma once

#include <stdbool.h>

#include "runtime/base/error.h"

/* Fails with the cause if it is a wrong architecture or a missing loader. Otherwise returns 0. */
int elf_explain(const char *path, int number, struct error *err);
bool elf_is_program(const char *path);
