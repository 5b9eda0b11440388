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
