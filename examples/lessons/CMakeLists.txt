# build/<preset>/examples/lesson<N>
file(GLOB lessons CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} [1-9]-*.c)
foreach(lesson ${lessons})
    string(SUBSTRING ${lesson} 0 1 number)
    tapegrad_example(lesson${number} ${lesson} lesson.c)
    target_link_libraries(example_lesson${number} PRIVATE example_common)
endforeach()
