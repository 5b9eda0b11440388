# build/<preset>/examples/<name>, as the target example_<name>.
function(tapegrad_example name)
    tapegrad_program(example_${name} ${ARGN})
    set_target_properties(example_${name} PROPERTIES
        OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
endfunction()

file(GLOB common_sources CONFIGURE_DEPENDS common/*.c)
add_library(example_common STATIC ${common_sources})
tapegrad_settings(example_common)
target_include_directories(example_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(example_common PUBLIC tapegrad::static m)

tapegrad_example(spiral spiral.c)

file(GLOB classify_sources CONFIGURE_DEPENDS classify/*.c)
tapegrad_example(classify ${classify_sources})
target_link_libraries(example_classify PRIVATE example_common)

foreach(name conv gradcheck lm moe pendulum)
    tapegrad_example(${name} ${name}.c)
    target_link_libraries(example_${name} PRIVATE example_common)
endforeach()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list ${lists})
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
endforeach()
