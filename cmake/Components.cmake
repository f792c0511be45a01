# Compiler settings, and the rule that turns a top-level folder into a library.
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 HITMAP_VERSION="${PROJECT_VERSION}")

set(HITMAP_WARNINGS -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes
    -Wmissing-prototypes -Wundef -Wvla -Wwrite-strings -Wimplicit-fallthrough)
if(HITMAP_WERROR)
    list(APPEND HITMAP_WARNINGS -Werror)
endif()

if(HITMAP_SANITIZE OR HITMAP_FUZZ)
    set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O1 -g1 -fno-omit-frame-pointer")
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
    add_compile_definitions(HITMAP_SANITIZED)
endif()
if(HITMAP_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Builds every .c file below the current folder, and any SOURCES, into the library NAME.
#
# Headers are included as "NAME/...". Each library gets an include root that holds a link to its
# own folder alone, so including a component that is not in USES fails to compile.
function(hitmap_component name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;SOURCES;EXCLUDE")
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
    foreach(pattern ${arg_EXCLUDE})
        list(FILTER sources EXCLUDE REGEX ${pattern})
    endforeach()

    set(root ${PROJECT_BINARY_DIR}/include/${name}-root)
    file(MAKE_DIRECTORY ${root})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)

    if(NOT sources)
        add_library(${name} INTERFACE)
        return()
    endif()
    add_library(${name} STATIC ${sources} ${arg_SOURCES})
    target_include_directories(${name} PUBLIC ${root})
    target_compile_options(${name} PRIVATE ${HITMAP_WARNINGS})
    target_link_libraries(${name} PUBLIC ${arg_USES})
    set_property(GLOBAL APPEND PROPERTY HITMAP_COMPONENTS ${name})
endfunction()
