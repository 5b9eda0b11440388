if(TAPEGRAD_EXAMPLES)
    add_test(NAME docs COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${PROJECT_BINARY_DIR}/examples)
endif()
