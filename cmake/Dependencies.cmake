# Third-party libraries, all from the distribution. packages.sh holds the matching package names.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

foreach(module capstone expat jansson libbpf libcurl libdebuginfod libdw libelf liblz4 liblzma
               libmicrohttpd libprotobuf-c libxxhash libzmq libzstd ncursesw sqlite3 zlib)
    # CMake orders -isystem flags differently once they come from its cache. Asking twice makes the
    # first configuration like the later ones, which would otherwise rebuild everything.
    pkg_check_modules(${module} REQUIRED ${module})
    pkg_check_modules(${module} REQUIRED IMPORTED_TARGET ${module})
endforeach()

find_library(IBERTY_LIBRARY iberty REQUIRED)
# Debian has its headers in a folder of their own, and Fedora does not.
find_path(IBERTY_HEADERS demangle.h PATH_SUFFIXES libiberty REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)
