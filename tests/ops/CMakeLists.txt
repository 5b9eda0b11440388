add_library(ops_support STATIC common.c)
tapegrad_settings(ops_support)
target_link_libraries(ops_support PUBLIC test_support)

tapegrad_test(op_table op_table.c refusals.c table.c trial.c)
target_compile_definitions(test_op_table PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
tapegrad_test(operators operators.c)
tapegrad_test(op_answers answers.c)
tapegrad_test(op_precision precision.c)
tapegrad_test(random_graphs random_graphs.c)

foreach(name op_table operators op_answers op_precision random_graphs)
    target_link_libraries(test_${name} PRIVATE ops_support)
endforeach()
