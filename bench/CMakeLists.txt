add_library(bench_models STATIC models.c)
tapegrad_settings(bench_models)
target_include_directories(bench_models PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_models PUBLIC tapegrad::static m)
