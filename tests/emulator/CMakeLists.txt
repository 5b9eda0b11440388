# The Ascend emulator, laid out in build/<preset>/emulator like CANN installs:
#   single/lib64, split/lib64        the two layouts of the libraries
#   opp/{absent,present,swapped}     operator folders, by their AsinGrad
#   include                          headers for programs that call aclnn themselves
#   run                              runs a command on one of those combinations
set(home ${PROJECT_BINARY_DIR}/emulator)

function(emulator_settings target)
    tapegrad_settings(${target})
    target_compile_options(${target} PRIVATE -fwrapv $<$<CONFIG:Release>:-O2>)
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endfunction()

# The state that the libraries share. It has none of CANN's symbols, so each is found only where CANN keeps it.
file(GLOB sources CONFIGURE_DEPENDS core/*.c)
add_library(emulator_core SHARED ${sources})
emulator_settings(emulator_core)
set_target_properties(emulator_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${home})
target_include_directories(emulator_core PUBLIC . include)
target_link_libraries(emulator_core PUBLIC m PRIVATE Threads::Threads)

foreach(part runtime math nn)
    file(GLOB sources CONFIGURE_DEPENDS ${part}/*.c)
    add_library(emulator_${part} OBJECT ${sources})
endforeach()
add_library(emulator_descriptors OBJECT descriptors.c)
foreach(part runtime math nn descriptors)
    emulator_settings(emulator_${part})
    target_link_libraries(emulator_${part} PUBLIC emulator_core)
endforeach()

add_custom_target(emulator)

# Makes <folder>/lib<name>.so, as the target <prefix>_<name>, from sources and objects.
function(emulator_library prefix folder name)
    add_library(${prefix}_${name} SHARED ${ARGN})
    emulator_settings(${prefix}_${name})
    set_target_properties(${prefix}_${name} PROPERTIES OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${home}/${folder})
    target_link_libraries(${prefix}_${name} PUBLIC emulator_core)
    add_dependencies(emulator ${prefix}_${name})
endfunction()

emulator_library(single single/lib64 ascendcl $<TARGET_OBJECTS:emulator_runtime>)
emulator_library(single single/lib64 nnopbase $<TARGET_OBJECTS:emulator_descriptors>)
emulator_library(single single/lib64 opapi $<TARGET_OBJECTS:emulator_math> $<TARGET_OBJECTS:emulator_nn>)
emulator_library(split split/lib64 acl_rt $<TARGET_OBJECTS:emulator_runtime>)
emulator_library(split split/lib64 nnopbase $<TARGET_OBJECTS:emulator_descriptors>)
emulator_library(split split/lib64 opapi_math $<TARGET_OBJECTS:emulator_math>)
emulator_library(split split/lib64 opapi_nn $<TARGET_OBJECTS:emulator_nn>)

file(MAKE_DIRECTORY ${home}/opp/absent)
foreach(version present swapped)
    emulator_library(${version} opp/${version}/vendors/custom_math/op_api/lib cust_opapi asin_grad.c)
    file(CONFIGURE OUTPUT ${home}/opp/${version}/vendors/config.ini CONTENT "load_priority=other,custom_math\n")
endforeach()
target_compile_definitions(swapped_cust_opapi PRIVATE SWAPPED)

# Each operator's header, by the name that it has in CANN, leads to the one that declares them all.
set(header_check ${PROJECT_SOURCE_DIR}/backends/ascend/check_headers.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header_check})
file(READ ${header_check} text)
string(REGEX MATCHALL "aclnnop/[a-z0-9_]+\\.h" headers "${text}")
foreach(header ${headers} aclnn_asin_grad.h)
    file(CONFIGURE OUTPUT ${home}/include/${header} CONTENT "#include \"aclnnop/operators.h\"\n")
endforeach()
foreach(header acl/acl.h aclnn/acl_meta.h aclnnop/operators.h)
    configure_file(include/${header} ${home}/include/${header} COPYONLY)
endforeach()
foreach(layout single split)
    file(MAKE_DIRECTORY ${home}/${layout})
    file(CREATE_LINK ../include ${home}/${layout}/include SYMBOLIC)
endforeach()

configure_file(run.sh ${home}/run COPYONLY)
