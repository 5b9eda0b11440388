pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

add_library(test_support STATIC support/main.c support/support.c)
tapegrad_settings(test_support)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC tapegrad::static PkgConfig::CHECK)
# Check's own macros use an extension, and the tests' global `ctx` has the name of the library's parameters.
target_compile_options(test_support PUBLIC -Wno-shadow $<$<C_COMPILER_ID:Clang>:-Wno-gnu-zero-variadic-macro-arguments>)

# A Check program, build/<preset>/tests/test_<name>. It links statically, so it can reach private functions.
function(tapegrad_test name)
    tapegrad_program(test_${name} ${ARGN})
    set_target_properties(test_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
    target_link_libraries(test_${name} PRIVATE test_support)
    add_test(NAME ${name} COMMAND test_${name})
endfunction()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
