set(emulate ${PROJECT_BINARY_DIR}/emulator/run --fatal)

# Like tapegrad_test, but the caller says how it runs.
function(ascend_program name)
    tapegrad_program(test_ascend_${name} ${name}.c)
    set_target_properties(test_ascend_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(test_ascend_${name} PRIVATE test_support ${ARGN})
    add_dependencies(test_ascend_${name} emulator)
endfunction()

ascend_program(emulator single_ascendcl single_nnopbase single_opapi present_cust_opapi)
add_test(NAME ascend_emulator COMMAND ${emulate} $<TARGET_FILE:test_ascend_emulator>)

ascend_program(opening emulator_core)
target_compile_definitions(test_ascend_opening PRIVATE EMULATOR_DIR="${PROJECT_BINARY_DIR}/emulator")
add_test(NAME ascend_opening COMMAND test_ascend_opening)

ascend_program(calls emulator_core bench_models test_training Threads::Threads)
ascend_program(models bench_models)

# The CPU's own test programs run on every kind of install. One kind is quick, and the others are labelled slow.
foreach(layout single split)
    foreach(asin_grad present absent swapped)
        foreach(program op_table operators ascend_calls)
            string(REPLACE ascend_ "" name ${program}_${layout}_${asin_grad})
            add_test(NAME ascend_${name}
                COMMAND ${emulate} --layout ${layout} --asin-grad ${asin_grad} $<TARGET_FILE:test_${program}>)
            if(NOT ${layout}_${asin_grad} STREQUAL split_absent)
                set_tests_properties(ascend_${name} PROPERTIES LABELS slow)
            endif()
        endforeach()
    endforeach()
endforeach()
foreach(program op_answers optim_params optim_step optim_recipes random_graphs)
    add_test(NAME ascend_${program} COMMAND ${emulate} $<TARGET_FILE:test_${program}>)
endforeach()

add_test(NAME ascend_models COMMAND ${emulate} $<TARGET_FILE:test_ascend_models>)
add_test(NAME ascend_models_full COMMAND ${emulate} $<TARGET_FILE:test_ascend_models>)
set_tests_properties(ascend_models_full PROPERTIES ENVIRONMENT FULL_BATCHES=1)
set_tests_properties(ascend_models_full ascend_random_graphs PROPERTIES LABELS slow)

add_test(NAME ascend_headers COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/headers.sh ${PROJECT_BINARY_DIR}/emulator/include)
set_tests_properties(ascend_headers PROPERTIES SKIP_RETURN_CODE 77)

tapegrad_program(ascend_describe describe.c)
target_include_directories(ascend_describe PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(ascend_describe PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(ascend_describe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
