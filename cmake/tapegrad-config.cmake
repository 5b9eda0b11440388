# find_package(tapegrad) gives tapegrad::tapegrad, which needs nothing else. tapegrad::static and tapegrad::mpi
# exist where what they need is found. Ask for them as COMPONENTS to learn what is missing.

include(${CMAKE_CURRENT_LIST_DIR}/tapegrad_shared_target.cmake)

set(tapegrad_static_NEEDS "pkg-config and the development files of Jansson and zlib")
find_package(Threads QUIET)
find_package(ZLIB QUIET)
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
    pkg_check_modules(TAPEGRAD_JANSSON QUIET IMPORTED_TARGET jansson)
endif()
if(Threads_FOUND AND ZLIB_FOUND AND TAPEGRAD_JANSSON_FOUND)
    include(${CMAKE_CURRENT_LIST_DIR}/tapegrad_static_target.cmake)
endif()

set(tapegrad_mpi_NEEDS "MPI for C, and a tapegrad that was built with it")
if(EXISTS ${CMAKE_CURRENT_LIST_DIR}/tapegrad_mpi_target.cmake)
    find_package(MPI QUIET COMPONENTS C)
    if(MPI_C_FOUND)
        include(${CMAKE_CURRENT_LIST_DIR}/tapegrad_mpi_target.cmake)
    endif()
endif()

foreach(tapegrad_component IN LISTS tapegrad_FIND_COMPONENTS)
    if(TARGET tapegrad::${tapegrad_component})
        set(tapegrad_${tapegrad_component}_FOUND TRUE)
    elseif(tapegrad_FIND_REQUIRED_${tapegrad_component})
        set(tapegrad_FOUND FALSE)
        if(DEFINED tapegrad_${tapegrad_component}_NEEDS)
            set(tapegrad_NOT_FOUND_MESSAGE
                "tapegrad::${tapegrad_component} needs ${tapegrad_${tapegrad_component}_NEEDS}")
        else()
            set(tapegrad_NOT_FOUND_MESSAGE "the components are static and mpi, not ${tapegrad_component}")
        endif()
    endif()
endforeach()
