/* A checkpoint's save is killed, or finds the disk full, at each of its calls to the system. */
#include "tests/optim/training.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static enum { KILL, DISK_FULL } fault;
static long countdown;
static bool renamed, synced_before_rename, synced_after_rename;

static bool strikes(void) {
    if (--countdown != 0) return false;
    if (fault == KILL) raise(SIGKILL);
    errno = ENOSPC;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names */
ssize_t __real_write(int descriptor, const void *from, size_t bytes);
int __real_fsync(int descriptor);
int __real_rename(const char *from, const char *to);

/* Writes are short, so that the fault can strike in the middle of the header or of a tensor. */
ssize_t __wrap_write(int descriptor, const void *from, size_t bytes) {
    return strikes() ? -1 : __real_write(descriptor, from, bytes < 23 ? bytes : 23);
}

int __wrap_fsync(int descriptor) {
    *(renamed ? &synced_after_rename : &synced_before_rename) = true;
    return strikes() ? -1 : __real_fsync(descriptor);
}

int __wrap_rename(const char *from, const char *to) {
    if (strikes()) return -1;
    renamed = true;
    return __real_rename(from, to);
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* The weights after one more step, so that the optimizer's state and the random state count too. */
static uint64_t resumed_from(const char *path) {
    training run = start_training(ctx, TG_BF16, true, 8);
    tg_checkpoint_load(run.optim, path);
    train(&run, 1);
    uint64_t weights = digest(run.params);
    end_training(&run);
    return weights;
}

/* Returns whether the fault struck. */
static bool save_with_fault(const training *run, const char *path, long n) {
    pid_t child = fault == KILL ? fork() : 0;
    if (child == 0) {
        countdown = n;
        tg_status status = tg_checkpoint_save(run->optim, path);
        if (fault == KILL) _exit((int)status);
        ck_assert_int_eq(status != TG_OK, countdown <= 0);
        countdown = 0;
        if (status) ASSERT_ERROR(run->ctx, TG_ERR_IO, "No space left on device");
        return status;
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    return status;
}

START_TEST(the_last_good_file_always_loads) {
    const char *path = scratch_path("run");
    tg_context *context = tg_open("cpu");
    training run = start_training(context, TG_BF16, true, 8);
    train(&run, 1);
    tg_checkpoint_save(run.optim, path);
    train(&run, 1);
    tg_checkpoint_save(run.optim, scratch_path("new"));
    uint64_t old = resumed_from(path), new = resumed_from(scratch_path("new"));
    ck_assert_uint_ne(old, new);

    fault = _i ? DISK_FULL : KILL;
    long n = 1, old_files = 0;
    for (; save_with_fault(&run, path, n); n++) {
        uint64_t found = resumed_from(path);
        ck_assert(found == old || found == new);
        old_files += found == old;
    }
    ck_assert_int_gt(n, 100);
    ck_assert_int_eq(old_files, n - 2); /* only the folder's sync comes after the rename */
    ck_assert_uint_eq(resumed_from(path), new);
    tg_close(context);
}
END_TEST

START_TEST(the_file_and_then_its_folder_are_synced) {
    tg_checkpoint_save(start_training(ctx, TG_F32, true, 4).optim, scratch_path("run"));
    ck_assert(synced_before_rename && synced_after_rename);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_last_good_file_always_loads, 0, 2);
    tcase_add_test(tests, the_file_and_then_its_folder_are_synced);
}
