/* Runs a program's tests, each between a set-up and a tear-down. */
#include "tests/support/support.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PATHS = 64, PATH_BYTES = 512 };

tg_context *ctx;
static char folder[PATH_BYTES / 2];
static char paths[MOST_PATHS][PATH_BYTES];
static int path_count;

const char *scratch_path(const char *name) {
    if (!*folder) {
        const char *parent = getenv("TMPDIR");
        snprintf(folder, sizeof folder, "%s/tapegrad-test-XXXXXX", parent ? parent : "/tmp");
        ck_assert_ptr_nonnull(mkdtemp(folder));
    }
    for (int i = 0; i < path_count; i++)
        if (strcmp(paths[i] + strlen(folder) + 1, name) == 0) return paths[i];
    ck_assert_int_lt(path_count, MOST_PATHS);
    snprintf(paths[path_count], PATH_BYTES, "%s/%s", folder, name);
    return paths[path_count++];
}

static void remove_scratch_folder(void) {
    DIR *listing = *folder ? opendir(folder) : NULL;
    if (!listing) return;
    for (struct dirent *entry = readdir(listing); entry; entry = readdir(listing)) {
        char path[2 * PATH_BYTES];
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        remove(path);
    }
    closedir(listing);
    rmdir(folder);
    *folder = '\0';
    path_count = 0;
}

static void set_up(void) {
    ctx = tg_open(NULL);
    ASSERT_OK(ctx);
}

static void tear_down(void) {
    remove_scratch_folder();
    ASSERT_OK(ctx);
    tg_close(ctx);
    ctx = NULL;
}

int main(int argc, char **argv) {
    const char *name = argc > 0 && strrchr(argv[0], '/') ? strrchr(argv[0], '/') + 1 : "tests";
    TCase *tests = tcase_create("all");
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_set_timeout(tests, 600); /* against a hang; no test is timed */
    add_tests(tests);

    Suite *suite = suite_create(name);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
