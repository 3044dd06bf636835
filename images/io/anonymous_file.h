/* Temporary files that even SIGKILL cannot leave behind. */
#pragma once

/* Creates a file in directory and unlinks it, so that it vanishes on exit. Failure is in errno. */
int anonymous_file(int directory);
