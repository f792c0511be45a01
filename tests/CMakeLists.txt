pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)

# The first Python that has pytest; a version manager may hide Debian's behind another on PATH.
string(REPLACE ":" ";" path_folders "$ENV{PATH}")
foreach(folder ${path_folders})
    execute_process(COMMAND ${folder}/python3 -c "import pytest" RESULT_VARIABLE status ERROR_QUIET)
    if(status EQUAL 0)
        set(TEST_PYTHON ${folder}/python3 CACHE FILEPATH "A Python that has pytest")
        break()
    endif()
endforeach()
if(NOT TEST_PYTHON)
    message(FATAL_ERROR "No python3 on the PATH has pytest")
endif()

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(test_support PUBLIC ${HITMAP_WARNINGS})
target_compile_definitions(test_support PUBLIC TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC cli PkgConfig::cmocka)

function(hitmap_test_program name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE test_support)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# unit/test_NAME.c and property/test_NAME.c: one cmocka program each.
file(GLOB cmocka_tests CONFIGURE_DEPENDS unit/test_*.c property/test_*.c)
foreach(source ${cmocka_tests})
    get_filename_component(name ${source} NAME_WE)
    hitmap_test_program(${name} ${source})
    add_test(NAME ${name} COMMAND ${name})
endforeach()

# tools/NAME.c: a small program through which end-to-end tests reach one library.
file(GLOB tools CONFIGURE_DEPENDS tools/*.c)
foreach(source ${tools})
    get_filename_component(name ${source} NAME_WE)
    hitmap_test_program(${name} ${source})
endforeach()

# fuzz/fuzz_NAME.c: a libFuzzer target. Without HITMAP_FUZZ it replays fuzz/corpus/NAME instead.
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${fuzzers})
    get_filename_component(name ${source} NAME_WE)
    string(REPLACE "fuzz_" "" corpus ${name})
    if(HITMAP_FUZZ)
        hitmap_test_program(${name} ${source})
        target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    else()
        hitmap_test_program(${name} ${source} fuzz/replay.c)
        add_test(NAME ${name} COMMAND ${name} ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus/${corpus})
    endif()
endforeach()

# e2e/test_NAME.py: pytest drives the real binary.
file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source ${e2e_tests})
    get_filename_component(name ${source} NAME_WE)
    add_test(NAME e2e_${name} COMMAND ${TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider
        --junitxml=${CMAKE_CURRENT_BINARY_DIR}/results/e2e_${name}.xml ${source})
    set_tests_properties(e2e_${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77
        ENVIRONMENT "HITMAP_BUILD=${PROJECT_BINARY_DIR}")
    # Tests that measure real threads on both CPUs cannot share the machine.
    if(name MATCHES "_alone$")
        set_tests_properties(e2e_${name} PROPERTIES RUN_SERIAL TRUE)
    endif()
endforeach()

get_property(components GLOBAL PROPERTY HITMAP_COMPONENTS)

# From static libraries the linker silently takes the first of two definitions of one name. Linking
# every object makes that an error.
add_executable(every_object ${PROJECT_SOURCE_DIR}/cli/main.c)
foreach(component ${components})
    target_link_libraries(every_object PRIVATE ${component} $<TARGET_OBJECTS:${component}>)
endforeach()
set_target_properties(every_object PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Built only when asked for: every header alone, which shows a missing include, and all of them in
# one file, which shows a name that two of them declare.
list(TRANSFORM components APPEND /*.h OUTPUT_VARIABLE patterns)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
list(FILTER headers EXCLUDE REGEX "^demo/shop/")
add_library(every_header OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/headers/all.c)
target_compile_options(every_header PRIVATE ${HITMAP_WARNINGS})
target_link_libraries(every_header PRIVATE ${components})
foreach(header ${headers})
    file(CONFIGURE OUTPUT headers/${header}.c CONTENT "#include \"${header}\"\n")
    target_sources(every_header PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/headers/${header}.c)
    string(APPEND includes "#include \"${header}\"\n")
endforeach()
file(CONFIGURE OUTPUT headers/all.c CONTENT "${includes}")

# The longest start first, so that no CPU idles at the end of a first run.
set_tests_properties(e2e_test_cluster e2e_test_cluster_faults e2e_test_deploy e2e_test_html
    e2e_test_naming e2e_test_reader_vs_perf e2e_test_report_against_perf e2e_test_c2c_against_perf
    e2e_test_out_of_memory PROPERTIES COST 10)
