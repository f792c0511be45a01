cmake_minimum_required(VERSION 3.22)
project(hitmap VERSION 0.2.0 LANGUAGES C
        DESCRIPTION "perf c2c, perf mem and perf report for a whole fleet")

option(HITMAP_WERROR "Treat compiler warnings as errors" OFF)
option(HITMAP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(HITMAP_FUZZ "Link the fuzz targets with libFuzzer (needs clang)" OFF)
option(HITMAP_TESTS "Build the tests (needs cmocka and pytest)" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g") # assertions stay on
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Components.cmake)

add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(collector)
add_subdirectory(aggregator)
add_subdirectory(reporter)
add_subdirectory(demo)
add_subdirectory(cli)
include(deploy/Packaging.cmake OPTIONAL)

if(HITMAP_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
