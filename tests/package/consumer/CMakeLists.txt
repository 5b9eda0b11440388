# A user's project. It fetches tapegrad from the git repository TAPEGRAD_URL, or else finds an installed one.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)
include(CTest)

if(TAPEGRAD_URL)
    include(FetchContent)
    FetchContent_Declare(tapegrad GIT_REPOSITORY ${TAPEGRAD_URL} GIT_TAG main)
    FetchContent_MakeAvailable(tapegrad)
else()
    find_package(tapegrad 1.0 REQUIRED COMPONENTS static)
endif()

add_executable(train_shared train.c)
target_link_libraries(train_shared PRIVATE tapegrad::tapegrad)

add_executable(train_static train.c)
target_link_libraries(train_static PRIVATE tapegrad::static)

if(MPI_PROGRAM)
    find_package(tapegrad 1.0 REQUIRED COMPONENTS mpi)
    add_executable(ranks ${MPI_PROGRAM})
    target_link_libraries(ranks PRIVATE tapegrad::mpi)
endif()
