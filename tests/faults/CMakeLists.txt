# The linker sends the library's own calls of these functions to the test.
tapegrad_test(allocations allocations.c)
target_link_options(test_allocations PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc)
target_link_libraries(test_allocations PRIVATE test_training bench_models)

tapegrad_test(broken_saves broken_saves.c)
target_link_options(test_broken_saves PRIVATE LINKER:--wrap=write,--wrap=fsync,--wrap=rename)
target_link_libraries(test_broken_saves PRIVATE test_training)

tapegrad_test(out_of_memory out_of_memory.c)
target_link_libraries(test_out_of_memory PRIVATE test_training bench_models PkgConfig::TAPEGRAD_JANSSON)
add_test(NAME out_of_memory_lm COMMAND test_out_of_memory)
set_tests_properties(out_of_memory_lm PROPERTIES ENVIRONMENT SLOW_MODEL=1 LABELS slow)

tapegrad_test(threads threads.c)
target_link_libraries(test_threads PRIVATE test_training bench_models Threads::Threads)

tapegrad_test(poison poison.c)
tapegrad_test(huge huge.c)
set_tests_properties(poison huge PROPERTIES SKIP_RETURN_CODE 77)
