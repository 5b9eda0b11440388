option(TAPEGRAD_MPI "Build tapegrad::mpi, for training on several machines" OFF)
if(NOT TAPEGRAD_MPI)
    return()
endif()
find_package(MPI REQUIRED COMPONENTS C)

add_library(tapegrad_mpi SHARED collectives.c group.c)
add_library(tapegrad::mpi ALIAS tapegrad_mpi)
tapegrad_settings(tapegrad_mpi)
set_target_properties(tapegrad_mpi PROPERTIES
    EXPORT_NAME mpi VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN")
target_include_directories(tapegrad_mpi PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(tapegrad_mpi PUBLIC tapegrad::tapegrad MPI::MPI_C)

tapegrad_install(tapegrad_mpi)
if(TAPEGRAD_INSTALL)
    install(FILES ../include/tapegrad/mpi.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/tapegrad)
endif()
