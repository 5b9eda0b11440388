add_library(test_training STATIC training.c)
tapegrad_settings(test_training)
target_link_libraries(test_training PUBLIC test_support)

foreach(name params step checkpoint recipes)
    tapegrad_test(optim_${name} ${name}.c)
    target_link_libraries(test_optim_${name} PRIVATE test_training)
endforeach()
target_compile_definitions(test_optim_checkpoint PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
