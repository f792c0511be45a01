# The two builds of the demo's program. hitmap embeds them, so they keep their DWARF when it is
# stripped. The padded one stands in for the patched source where the demo finds no compiler.
file(READ shop.c source)
string(REPLACE "atomic_ulong sent;" "char padding[56]; atomic_ulong sent;" source "${source}")
file(CONFIGURE OUTPUT padded_shop.c CONTENT "@source@" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS shop.c)
add_executable(demo_shop_plain shop.c)
add_executable(demo_shop_padded ${CMAKE_CURRENT_BINARY_DIR}/padded_shop.c)

# These flags come last and override the build type's.
foreach(build plain padded)
    target_compile_options(demo_shop_${build} PRIVATE ${HITMAP_WARNINGS} -O1 -g2 -fno-sanitize=all
                           -fno-lto -fdebug-prefix-map=${CMAKE_CURRENT_SOURCE_DIR}/=
                           -fdebug-prefix-map=${PROJECT_BINARY_DIR}=.)
    target_link_options(demo_shop_${build} PRIVATE -fno-sanitize=all -Wl,--build-id)
    target_link_libraries(demo_shop_${build} PRIVATE Threads::Threads)
    set_target_properties(demo_shop_${build} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
        # Keeps the atomic instructions in the functions that the report should name.
        target_compile_options(demo_shop_${build} PRIVATE -mno-outline-atomics)
    endif()
endforeach()
